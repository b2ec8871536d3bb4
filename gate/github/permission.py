"""Who may spend the repository's key."""

from github import GithubException

from gate.github.client import Client


def can_write(client: Client, login: str) -> bool:
    """An event's `author_association` is not enough: a member or a collaborator may have read access only."""

    def permission() -> str:
        try:
            return client.repo.get_collaborator_permission(login)
        except GithubException as error:
            if error.status != 404:  # which means that there is no such user
                raise
            return "none"

    # This field reports `maintain` as `write`, and `triage` as `read`.
    return client.attempt("check the commenter's access", "metadata: read", permission) in ("admin", "write")
