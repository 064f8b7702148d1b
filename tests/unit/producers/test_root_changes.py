import pytest

from recalld.producers.finder import find_roots
from recalld.producers.root_changes import RootChanges


@pytest.mark.parametrize(
    "change",
    [
        lambda home: (home / ".claude-work").mkdir(),
        lambda home: (home / ".local/share/opencode").mkdir(),
        lambda home: (home / ".claude/projects").mkdir(),
        lambda home: (home / ".qwen/settings.json").write_text('{"advanced": {}}'),
    ],
    ids=["an account", "a deeper root", "a folder of transcripts", "settings edited in place"],
)
def test_roots_are_found_again_only_after_a_change_that_could_matter(instance, home, change):
    for folder in (".claude", ".local/share", ".qwen"):
        (home / folder).mkdir(parents=True, exist_ok=True)
    (home / ".qwen/settings.json").write_text("{}")
    changes = RootChanges()
    for _ in range(2):
        assert changes.happened()
        changes.follow(instance, find_roots(instance))
    assert not changes.happened()
    change(home)
    assert changes.happened()
