/** Declared by a server that deduplicates messages by id and speaks our format for questions. */
export const EXTENSION_URI = "urn:hawser:a2a:durable-tasks:v1";

/** In the metadata of a `CancelTask`, says that its `id` is that of the task's first message. */
export const BY_MESSAGE_KEY = `${EXTENSION_URI}/byMessage`;

export const CARD_PATH = "/.well-known/agent-card.json";
