# yaml-language-server: $schema=../../schema/agent.json
name: essay
description: Writes a short essay, and revises it until a critic approves
loop:
  - agent:
      name: writer
      model: ${MODEL:-anthropic/claude-sonnet-5-5}
      instruction: >
        Write an essay of about 200 words on the topic that you are given. When you are given a critic's notes,
        revise your last draft. Reply with the essay alone.
  - agent:
      name: critic
      model: ${MODEL:-anthropic/claude-sonnet-5-5}
      instruction: Judge the essay for clarity and accuracy. Approve it unless something must change.
      output:
        type: object
        properties:
          approved: { type: boolean }
          notes: { type: string, description: What to change }
        required: [approved, notes]
until: { critic.approved: true }
maxRounds: 3
onLimit: finish
output: "{{writer}}"
