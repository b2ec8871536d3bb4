import itertools

import pytest

from gate.config.judge import canonical, family

MODELS = [
    ["gpt-4o", "GPT-4o ", "openai/gpt-4o", "gpt-4o-2024-08-06", "gpt4o", "gpt\u20114o", "OpenAI GPT-4o", "**gpt-4o**"],
    ["gpt-4o-mini", "ft:gpt-4o-mini-2024-07-18:acme::a1", "gpt-4o-mini-2024-07-18.ft-a1", "openai:chat:gpt-4o-mini"],
    ["gpt-4", "gpt-4-0613", "azure/gpt-4", "gpt-4 (2023-06-13)", "gpt-4\0"],
    ["gpt-4.1", "litellm:gpt-4.1", "azureopenai:chat:gpt-4.1", "openai:ft:gpt-4.1:acme::a1"],
    ["devstral-small", "hf.co/acme/Devstral-Small-GGUF:BF16", "Devstral-Small-GGUF:IQ4_XS"],
    ["codellama:python", "codellama:python-q4_0"],
    ["claude-opus-4-1", "bedrock:us.anthropic.claude-opus-4-1-20250805-v1:0"],
    ["deepseek-chat", "deepseek:deepseek-chat"],
    ["mistral-v0.3", "mistral:v0.3"],
    ["gpt-3.5-turbo", "gpt-35-turbo", "GPT35-turbo-0125"],
    ["gpt-5"],
    ["gpt-5-mini"],
    ["o3", "o3-2025-04-16"],
    ["claude-sonnet-4-5", "claude-4.5-sonnet", "Sonnet 4.5", "us.anthropic.claude-sonnet-4-5-20250929-v1:0"],
    ["claude-sonnet-4", "claude-sonnet-4-0", "claude-sonnet-4@20250514", "anthropic/claude-sonnet-4:online"],
    ["claude-3-5-haiku-latest", "claude-haiku-3.5"],
    ["gemini-2.0-flash", "models/gemini-2.0-flash-001", "google_genai:gemini-2.0-flash"],
    ["gemini-2.5-pro", "gemini-2.5-pro-preview-05-06"],
    ["llama3.1:8b-instruct-q4_K_M", "meta-llama/Meta-Llama-3.1-8B-Instruct", "meta.llama3-1-8b-instruct-v1:0"],
    ["llama-3.1-70b-instruct"],
    ["deepseek-r1", "us.deepseek.r1-v1:0"],
    ["mistral-large-2411", "mistral.mistral-large-2407-v1:0"],
    ["text-davinci-002"],
    ["text-davinci-003"],
]


@pytest.mark.parametrize("names", MODELS, ids=lambda names: names[0])
def test_spellings_of_one_model_are_equal(names):
    assert [canonical(name) for name in names] == [canonical(names[0])] * len(names)


def test_different_models_stay_different():
    for first, second in itertools.combinations(MODELS, 2):
        assert canonical(first[0]) != canonical(second[0])


def test_models_of_one_maker_are_a_family():
    families = {
        "gpt": ["gpt-5", "o3-mini", "chatgpt-4o-latest", "text-davinci-003"],
        "claude": ["claude-3-opus", "Haiku 4.5"],
        "gemini": ["gemini-2.5-pro", "gemma3:4b"],
        "mistral": ["open-mixtral-8x7b", "codestral"],
        "olmo": ["allenai/OLMo-2-7B"],
    }
    assert {key: {family(name) for name in names} for key, names in families.items()} == {
        key: {key} for key in families
    }
