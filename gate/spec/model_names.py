"""Whether two names mean the same model, or models of one family."""

import re

_PROVIDER = re.compile(
    r"^(?:(?:us|eu|apac|global)\.)?"
    r"(?:(?:anthropic|meta|amazon|cohere|mistral|ai21|deepseek|openai|qwen)\.|meta-"
    r"|(?:openai|azure|anthropic|google|vertex|bedrock|ollama|openrouter|groq|chat|responses|messages|completion):)*"
)
_SNAPSHOT = re.compile(
    r"[-@:](?:20\d\d-?\d\d-?\d\d|\d\d-20\d\d|[012]\d[0-3]\d|(?<=preview-)\d\d-\d\d|latest|preview|free|v\d+:\d+)"
    r"(?![a-z0-9])"
)
_FAMILIES = {
    "gpt": r"(chat)?gpt|o\d|(text|code)-davinci|davinci",
    "claude": r"claude|opus|sonnet|haiku",
    "gemini": r"gemini|gemma",
    "llama": r"(code)?llama",
    "mistral": r"mi[sx]tral|ministral|codestral|magistral",
    "palm": r"palm|(text|chat)-bison",
}


def canonical(name: str) -> str:
    """The name without letter case, provider prefix or snapshot date."""
    bare = name.strip().lower().rstrip("/").rsplit("/", 1)[-1]
    if bare.startswith("ft:"):
        bare = bare.split(":")[1]  # A fine-tuned model is still its base model.
    bare = _SNAPSHOT.sub("", _PROVIDER.sub("", bare)).replace("gpt-35", "gpt-3.5")
    bare = re.sub(r"^(gemini.*)-00\d$", r"\1", bare)
    return re.sub(r"(?<=[a-z])(?=\d)|[\s._:-]+", "-", bare)


def family(name: str) -> str:
    bare = canonical(name)
    joined = re.sub(r"^o-(?=\d)", "o", bare)
    return next((key for key, pattern in _FAMILIES.items() if re.match(pattern, joined)), bare.split("-")[0])
