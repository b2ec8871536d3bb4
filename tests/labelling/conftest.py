import pytest

RUBRIC = """\
criteria:
  grounded:
    question: Is the answer supported?
    levels:
      no: {means: Something is made up., example: It opened on the moon.}
      yes: {means: All is in the source., example: It opened in spring.}
"""
TWO_CRITERIA = f"""{RUBRIC}\
  tone:
    question: How polite is it?
    levels:
      1: {{means: Rude., example: Go away.}}
      2: {{means: Plain., example: It is shut.}}
      3: {{means: Warm., example: Glad to help.}}
"""
CONFIG = """\
version: 1
judges:
  main:
    model: judge
    generator: human
    cases: {cases}
"""


@pytest.fixture
def make_project(tmp_path, monkeypatch):
    """Writes a project in the working folder, and returns the path of its cases file."""
    monkeypatch.chdir(tmp_path)

    def make(name, content, *settings, rubric=RUBRIC, prompt=None):
        (tmp_path / "rubric.yml").write_text(rubric)
        (tmp_path / "prompt.md").write_text(prompt or "")
        kind = ["prompt: prompt.md"] if prompt else ["rubric: rubric.yml", "show: [question, answer]"]
        lines = "".join(f"    {line}\n" for line in (*kind, *settings))
        (tmp_path / "kappa-gate.yml").write_text(CONFIG.format(cases=name) + lines)
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return make


@pytest.fixture
def git_user(tmp_path_factory, monkeypatch):
    """Gives git a user, and none of the settings of whoever runs the tests."""
    config = tmp_path_factory.mktemp("home") / "gitconfig"
    config.write_text("[user]\nname = Git User\nemail = user@example.com\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(config))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return config
