import pytest

from recalld.notes.triggers import CommandLine

AMENDING = [
    "git commit --amend",
    "git commit -a --amend",
    "git commit -m 'Round the tax' --amend",
    "git commit \\\n  --amend",
    "git \"commit\" '--amend'",
    "git -C x -c user.name=Ada commit --no-edit --amend",
    "/usr/bin/git commit --amend",
    "GIT_EDITOR=true git commit --amend",
    "sudo -u ada env A=1 git commit --amend",
    "git add . && git commit --amend | tee log",
    "echo done; (cd x && git commit --amend)",
    "git commit 2>&1 --amend",
    "if true; then git commit --amend; fi",
    'echo "$(git commit --amend)"',
    "sh -c 'git commit -a --amend'",
    "sudo bash -lc \"cd x && sh -c 'git commit --amend'\"",
    "eval 'git commit --amend'",
    "ssh build 'git commit --amend'",
    "ls | xargs git commit --amend",
    "bash <<'EOF'\ngit commit --amend\nEOF",
    "cd x && bash <<EOF\ngit commit --amend\nEOF",
    "cat <<EOF | sh\ngit commit --amend\nEOF",
    "bash <<< 'git commit --amend'",
    "echo 'git commit --amend' | sh",
    "cat > notes <<EOF\ntext\nEOF\ngit commit --amend",
    "git commit --amend -F - <<EOF\nRound the tax\nEOF",
    "git commit --amend -m \"$(cat <<'EOF'\nIt's rounded (half to even)\nEOF\n)\"",
    "git commit --amend -m 'never closed",
]
ONLY_MENTIONING = [
    'grep "commit --amend" docs/',
    "sudo grep -r commit --amend",
    "git log | grep 'commit --amend'",
    "git grep 'git commit --amend'",
    "echo git commit --amend",
    "git commit -m 'Never use git commit --amend'",
    "git commit -am --amend",
    "git commit -- --amend",
    "git commit && echo --amend",
    "git commit # --amend",
    "git commit-tree --amend",
    "sh -c 'echo git commit --amend'",
    "bash script.sh 'git commit --amend'",
    "cat > notes <<'EOF'\ngit commit --amend\n$(git commit --amend)\nEOF",
    "git commit -m \"$(cat <<'EOF'\nDon't git commit --amend\nEOF\n)\"",
    "python -c 'print(\"git commit --amend\")'",
    "echo 'git commit --amend' || sh",
]


@pytest.mark.parametrize("trigger", ["commit --amend", "git commit --amend", "--amend"])
def test_a_trigger_matches_what_is_run_and_not_what_is_mentioned(trigger):
    mentions = [line for line in ONLY_MENTIONING if "commit " in trigger or "-tree" not in line]

    assert [line for line in AMENDING if not CommandLine(line).runs(trigger)] == []
    assert [line for line in mentions if CommandLine(line).runs(trigger)] == []


@pytest.mark.parametrize(
    ("trigger", "runs", "does_not"),
    [
        ("npm", "poetry run npm install", "pnpm install && cat npm-debug.log"),
        ("npm", "npm", "which npm"),
        ("npm install", "npm --prefix web install", "npm run install"),
        ("git push", "git push origin", "git stash push"),
        ("push --force", "git push origin main --force", "git push --force-with-lease"),
        ("rm -rf", "rm -f -r build", "rm -r build"),
        ("branch -D", "git branch -D old", "git branch -d old"),
        ("delete -n prod", "kubectl -n prod delete pod x", "kubectl delete pod x -n test"),
        ("reset --mode=hard", "tool reset --mode hard", "tool reset --mode=soft"),
        ("curl | sh", "curl -s example.com | sudo sh", "curl -s example.com | jq ."),
        ("HUSKY=0", "HUSKY=0 git commit", "echo HUSKY=0"),
        (".env", "echo A=1 >> config/.env", "cat .environment"),
        ("grep -r", "grep -rn total .", "grep -n total cart.py"),
        ("drop table", "psql -c 'DROP TABLE carts'", "git commit -m 'Drop table carts'"),
        ("drop table", "psql <<EOF\ndrop table carts;\nEOF", "grep -i 'drop table' dump.sql"),
    ],
)
def test_words_options_and_queries(trigger, runs, does_not):
    assert CommandLine(runs).runs(trigger)
    assert not CommandLine(does_not).runs(trigger)


def test_a_command_that_is_too_long_to_parse_is_searched_as_text():
    padding = "true; " * 500_000

    assert CommandLine(f"{padding}git commit --amend; {padding}").runs("commit --amend")
    assert not CommandLine(padding).runs("commit --amend")


def test_a_long_here_document_is_still_text():
    document = "Never run git commit --amend here.\n" * 1000

    assert not CommandLine(f"cat > notes <<'EOF'\n{document}EOF").runs("commit --amend")


def test_deep_nesting_is_read():
    assert CommandLine("$(" * 2000 + "git commit --amend" + ")" * 2000).runs("commit --amend")
