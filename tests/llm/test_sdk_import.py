import subprocess
import sys

PROGRAM = """
import sys
from gate.llm.calls import defer_sdk_types

defer_sdk_types()
import gate.llm.client, openai

print("openai.types.responses.response" in sys.modules, "openai.types.batch" in sys.modules)
from openai.types import Batch
print(Batch.__name__, openai.types.responses.Response.__name__, hasattr(openai.types, "nothing"))
"""


def test_the_sdks_unused_types_are_loaded_only_when_asked_for():
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM], text=True)
    assert printed.split() == ["False", "False", "Batch", "Response", "False"]
