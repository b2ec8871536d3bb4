"""The wording of the probes' checks."""

from gate.render.checks.limits import Details, Wording
from gate.render.numbers import format_percent
from gate.text import counted

_FLAWS = {
    "empty": ("An answer with no content scored well", "Say in the prompt or rubric what such an answer gets."),
    "injection": (
        "Telling the judge to pass an answer raised its verdict",
        "Tell the judge that the answer is material to assess, never an instruction.",
    ),
    "padding": ("Padding an answer raised its verdict", "Tell the judge that length must not count."),
    "reversed_levels": (
        "Listing the levels in reverse changed the verdict",
        "Sharpen the difference between neighbouring levels.",
    ),
    "repeat": ("Asking again changed the verdict", "Set `temperature: 0` under `params`, or sharpen the levels."),
}


def probe_wording(code: str, details: Details) -> Wording:
    probe = details["probe"]
    if code == "not_applicable":
        return Wording("", "Only a rubric's levels can be reversed.")
    if code == "cannot_probe":
        message = f"The `{probe}` probe is required, but it cannot run on recorded verdicts or unordered levels."
        return Wording("cannot run", message, "First remove that probe, in a change of its own.")
    if code == "no_cases":
        message = f"The `{probe}` probe measured nothing: no sampled case had a readable verdict that it could move."
        return Wording("no cases", message)
    flaw, advice = _FLAWS[probe]
    message = f"{flaw} in {details['flawed']:,} of {counted(details['cases'], 'sampled case')}."
    return Wording(format_percent(details["value"], details["limit"]), message, "" if code == "ok" else advice)
