"""A weather agent on the official A2A SDK, which asks Open-Meteo."""

import asyncio
import os
import re
import socket

import httpx
import uvicorn
from a2a.helpers import new_task_from_user_message
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill, Message, Part
from starlette.applications import Starlette

GEOCODING_URL = os.environ.get("GEOCODING_URL", "https://geocoding-api.open-meteo.com")
FORECAST_URL = os.environ.get("FORECAST_URL", "https://api.open-meteo.com")
DAILY = ["temperature_2m_min", "temperature_2m_max", "precipitation_probability_max"]


def place_in(text: str) -> str:
    match = re.search(r".*\b(?:in|for|at) (?!today|tomorrow)(.+?)(?: (?:for )?(?:today|tomorrow))?[.?!]*$", text, re.I)
    return match[1] if match else ""


class Weather(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        task = TaskUpdater(event_queue, context.task_id, context.context_id)

        def saying(text: str) -> Message:
            return task.new_agent_message([Part(text=text)])

        request = context.get_user_input().strip()
        if context.current_task:
            request, name = context.current_task.history[0].parts[0].text, request
        else:
            name = place_in(request)
            await event_queue.enqueue_event(new_task_from_user_message(context.message))
        if not name:
            return await task.requires_input(saying("For which city?"))

        await task.start_work(saying(f"Looking up {name}"))
        try:
            async with httpx.AsyncClient(timeout=20) as client:
                found = await client.get(f"{GEOCODING_URL}/v1/search", params={"name": name, "count": 1})
                places = found.raise_for_status().json().get("results")
                if not places:
                    return await task.requires_input(saying(f"I cannot find {name}. For which city?"))
                where = {key: places[0][key] for key in ["latitude", "longitude"]}
                params = {**where, "daily": ",".join(DAILY), "timezone": "auto", "forecast_days": 2}
                forecast = await client.get(f"{FORECAST_URL}/v1/forecast", params=params)
                daily = forecast.raise_for_status().json()["daily"]
        except httpx.HTTPError as error:
            return await task.failed(saying(f"Open-Meteo cannot be asked: {error}"))

        day = int("tomorrow" in request.lower())
        low, high, rain = (daily[key][day] for key in DAILY)
        # Not every model of Open-Meteo's has a chance of rain.
        chance = "" if rain is None else f", {rain}% chance of rain"
        summary = f"{places[0]['name']} {['today', 'tomorrow'][day]}: {low} to {high} °C{chance}."
        await task.add_artifact([Part(text=summary)])
        await task.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


async def main() -> None:
    listener = socket.create_server(("127.0.0.1", int(os.environ.get("PORT", "4001"))))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    skill = AgentSkill(
        id="forecast",
        name="Weather forecast",
        description="Gives a city's weather today or tomorrow",
        tags=["weather", "forecast", "rain", "umbrella", "temperature"],
    )
    card = AgentCard(
        name="weather",
        description="Forecasts from Open-Meteo",
        version="1.0.0",
        supported_interfaces=[AgentInterface(url=f"{url}/a2a", protocol_binding="JSONRPC", protocol_version="1.0")],
        capabilities=AgentCapabilities(streaming=True),
        default_input_modes=["text/plain"],
        default_output_modes=["text/plain"],
        skills=[skill],
    )
    handler = DefaultRequestHandler(Weather(), InMemoryTaskStore(), card)
    routes = [*create_agent_card_routes(card), *create_jsonrpc_routes(handler, "/a2a")]
    print(f"The weather agent is at {url}", flush=True)
    await uvicorn.Server(uvicorn.Config(Starlette(routes=routes), log_level="warning")).serve([listener])


asyncio.run(main())
