"""The wording of the `kappa_drop` check, which compares a judge with its base."""

from gate.render.checks.limits import LIFT_FIRST, UNDO, Details, Wording
from gate.render.numbers import format_interval, format_number
from gate.text import counted, listed

_NOT_COMPARED = {
    "unloadable": "{error}",
    "call_failed": "It could not be asked: {error}",
    "over_budget": "Asking it too would go over `max_calls`.",
    "stopped_early": "The run stopped once the judge had to fail.",
    "criterion_replaced": "This criterion replaces {names}.",
    "levels_changed": "The levels changed.",
    "cases_replaced": "Its verdicts are recorded, and most of the cases that they are for are gone.",
    "columns_removed": "It reads {names}, which the cases no longer have.",
}
_OPENINGS = {
    "too_high": "This change costs more kappa than is allowed",
    "too_high_within_noise": "This change costs more kappa than is allowed, though the fall is within noise",
    "worse": "This change made the judge worse",
    "better": "This change made the judge better",
    "no_clear_change": "This change made no clear difference",
}


def change_wording(code: str, details: Details, *, fails: bool) -> Wording:
    if code == "not_compared":
        return _not_compared(details, fails)
    if code not in _OPENINGS:
        return Wording("", "Kappa is undefined before or after the change.")
    most, change = details["limit"], -details["value"]
    before, after = format_number(details["before"]), format_number(details["after"], details["min_kappa"])
    signed = ("+" if change > 0 else "") + format_number(change, -(most or 0))
    message = (
        f"{_OPENINGS[code]}: κ went from {before} to {after} ({signed}, 95% interval "
        f"{format_interval(details['interval'], 0)}), with {counted(details['broken'], 'case')} broken "
        f"and {details['fixed']:,} fixed."
    )
    advice = {
        "too_high": UNDO,
        "too_high_within_noise": f"{UNDO} If they look like chance, label more cases or raise `max_kappa_drop`.",
        "worse": UNDO + (" To block such changes, set `policy.max_kappa_drop`." if most is None else ""),
    }
    return Wording(f"{before} → {after}", message, advice.get(code, ""))


def _not_compared(details: Details, fails: bool) -> Wording:
    why = _NOT_COMPARED[details["reason"]].format(error=details["error"], names=listed(details["names"]))
    if fails:
        message = f"`max_kappa_drop` cannot be checked, because the base is not comparable. {why}"
        return Wording("not compared", message, LIFT_FIRST)
    return Wording("not compared", f"There is no comparison with the base. {why}")
