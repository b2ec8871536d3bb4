"""Whether two names mean the same model, or models of one family."""

import re
from collections.abc import Collection, Iterable

from gate.text import normalise_text

_DASHES = re.compile(r"[\u2010-\u2015\u2212]")
_DECORATION = re.compile(r"\x1b\[[0-9;]*m|</?\w+>|&nbsp;?|[\0*`\"']")
_PROVIDER = re.compile(
    r"^(?:(?:us|us-gov|eu|apac|jp|au|ca|global)\."
    r"|(?:mistral|qwen|cohere|ai21|deepseek(?=\.deepseek))\."
    r"|(?:openai|azure|anthropic|google|meta|amazon|xai|vertex|bedrock|databricks|ollama|openrouter|groq)[-_.: ]+"
    r"|(?:chat|responses|messages|completion|converse):"
    # Any `provider:` before what looks like a model's name, and not like the tag in Ollama's `mistral:v0.3`.
    r"|(?:[a-z_-]+:)+(?!v\d|instruct|chat-v)(?=[a-z]+[-_\d]))*"
)
_SNAPSHOT = re.compile(
    r"[-@: (]+(?:20\d\d-?\d\d-?\d\d|\d\d-20\d\d|[012]\d[0-3]\d|(?:preview|exp)-\d\d-\d\d|latest|preview|v\d+:\d+)"
    r"(?![a-z0-9])\)?"
)
# How a model is served or stored does not make it another model.
_SERVING = re.compile(
    r":(?:free|nitro|floor|online|thinking|beta)$|[-:._](?:gguf|awq|gptq|bf16|fp\d+|int[48]|i?q\d(?:_\w+)?)(?![a-z0-9])"
)
_FAMILIES = {
    "gpt": r"(chat)?gpt|o\d|codex|(text|code)-davinci|davinci",
    "claude": r"claude|opus|sonnet|haiku",
    "gemini": r"gemini|gemma",
    "llama": r"(code-?)?llama",
    "mistral": r"(open-)?(mi[sx]tral|ministral|codestral|magistral|devstral|pixtral)",
    "palm": r"palm|(text|chat)-bison",
    "qwen": r"qwen|qwq",
}


def canonical(name: str) -> str:
    """Returns the name without letter case, provider prefix or snapshot date."""
    plain = _DASHES.sub("-", normalise_text(_DECORATION.sub("", name[:500])))
    bare = plain.rstrip("/").rpartition("/")[2]
    if tuned := re.search(r"(?:^|:)ft:([^:]*)", bare):
        bare = tuned[1]  # A fine-tuned model is still its base model.
    bare = _SNAPSHOT.sub("", _PROVIDER.sub("", _SERVING.sub("", bare.partition(".ft-")[0])))
    bare = re.sub(r"^(gemini.*)-00\d$", r"\1", bare)
    bare = re.sub(r"(?<=[a-z])(?=\d)|[\s._:-]+", "-", bare).replace("gpt-35", "gpt-3-5")
    bare = re.sub(r"(?<=\d)-0(?=-|$)", "", bare)
    # Anthropic's tier is written before the version or after it, with or without the brand.
    bare = re.sub(r"^claude-([\d-]+)-(opus|sonnet|haiku)", r"claude-\2-\1", bare)
    return re.sub(r"^(?=opus|sonnet|haiku)", "claude-", bare)


def family(name: str) -> str:
    """Returns a model's family, such as `gpt`. That of an unknown model is the first word of its name."""
    bare = canonical(name)
    joined = re.sub(r"^o-(?=\d)", "o", bare)
    for key, pattern in _FAMILIES.items():
        if re.match(pattern, joined):
            return key
    return bare.split("-")[0]


def own_answers(judge_names: Iterable[str], generators: Collection[str]) -> list[str]:
    """Returns the generators that are the judge's own model."""
    own = set(map(canonical, judge_names)) - {"human", "unknown"}
    return sorted(name for name in generators if canonical(name) in own)
