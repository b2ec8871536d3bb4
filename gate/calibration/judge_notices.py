"""Warnings about settings that do not do what they seem to."""

from gate.calibration.report import Notice
from gate.config.chat_judge import ChatMethod
from gate.config.judge import Judge
from gate.config.messages_file import is_message_list


def judge_notices(judge: Judge) -> list[Notice]:
    method, notices = judge.method, []
    if not isinstance(method, ChatMethod):
        return []
    if params := method.ignored_params:
        notices.append(Notice(result="warn", code="ignored_params", details={"judge": judge.name, "names": [*params]}))
    if any(is_message_list("".join(prompt.templates[-1].texts)) for prompt in method.prompts.values()):
        notices.append(Notice(result="warn", code="message_list_as_prompt", details={"judge": judge.name}))
    return notices
