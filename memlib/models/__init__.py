"""The language model that proposes rewrites and facts, as the settings name it."""

from memlib.config import Config
from memlib.local.invocation import command_line
from memlib.models.model import Model, ModelError

CHARACTERS_PER_TOKEN = 2
"""The characters that are sent for each token of a model's context.

Prose has about four. Half of the context is left for the schema, the reply, and text that is denser.
"""


def configured_model(config: Config) -> Model | None:
    """Return the model that the settings name, or None if they name none. Nothing is sent yet.

    Raises `ModelError` where the settings cannot be used.
    """
    provider, room = config.get("model.provider"), config.get("model.context") * CHARACTERS_PER_TOKEN
    if provider in ("off", ""):
        return None
    if provider == "command":
        from memlib.models.command import CommandModel

        return CommandModel(config, room)
    if provider in ("openai", "ollama"):
        from memlib.models.servers import OllamaModel, OpenAIModel

        return (OpenAIModel if provider == "openai" else OllamaModel)(config, room)
    raise ModelError(f"There is no model provider {provider!r}, so nothing was sent. {_how_to_set_one()}")


def required_model(config: Config) -> Model:
    """Return the model that the settings name, or raise a `ModelError` that says how to set one."""
    if model := configured_model(config):
        return model
    raise ModelError(f"This needs a language model, and none is configured. Nothing was written. {_how_to_set_one()}")


def _how_to_set_one() -> str:
    kinds = {
        "ollama": "model.name, such as llama3.2",
        "openai": "model.name, and model.url for any server but OpenAI's",
        "command": 'model.command, such as "claude -p --output-format json"',
    }
    lines = (f"  {command_line('config set model.provider', kind)}   then {rest}" for kind, rest in kinds.items())
    return "\n".join(["Set one of the three kinds:", *lines])
