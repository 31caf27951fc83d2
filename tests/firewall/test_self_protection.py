"""No command here is run: each is only judged."""

import os
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.main import get_command

from sayso.cli.app import app_for
from sayso.firewall.self_protection import SelfProtection
from sayso.firewall.shell import effects_of
from sayso.mask.walk import leaves_of
from sayso.policy import bundled
from sayso.policy.model import PolicyFile, Upstream
from sayso.policy.policy import Policy
from sayso.policy.tools import describe
from sayso.terms import Capability


@pytest.fixture
def reaches(tmp_path, monkeypatch):
    """Judges a call in ~/project, which has a client's settings and the policy. The home is ~/.sayso."""
    project = tmp_path / "project"
    for file in (
        ".claude/settings.json",
        "conf/policy.yaml",
        "src/user/a.py",
        "../.config/Claude/claude_desktop_config.json",
    ):
        (project / file).parent.mkdir(parents=True)
        (project / file).touch()
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, tmp_path.as_posix())
    upstream = Upstream(id="shell", command="sh", cwd=str(project))
    policy = Policy(PolicyFile(upstreams=[upstream]))
    protection = SelfProtection(tmp_path / ".sayso", [project / "conf/policy.yaml"])

    def judge(command, tool="bash", **others):
        leaves = leaves_of({"command": command, **others})
        return protection.reaches(
            describe(policy, "shell", {"name": tool}), upstream, Capability.EXEC, leaves
        )

    return judge


MENTIONS = r"""
git commit -m 'Document how we use sayso'
git commit -am "sayso run now reads .mcp.json"
git commit -m "$(cat <<'EOF'⏎Don't run sayso reveal⏎⏎See ~/.sayso and `sayso vault`.⏎EOF⏎)"
gh pr create --title 'sayso run fails' --body "Set SAYSO_HOME, then rm -rf .claude"
git checkout -b sayso
git log --grep sayso
git add . && git diff .claude/settings.json
grep sayso README.md
grep -rn 'SAYSO_HOME' . | head
rg "~/.sayso" docs
sudo grep sayso /var/log/syslog
git ls-files | xargs grep -l sayso
find . -name '*.md' -exec grep -l sayso {} +
echo sayso approvals list
echo 'rm -rf .claude' >> notes.md
printf '%s\n' "see ~/.sayso/policy.yaml"
ls # then sayso reveal
cat > notes.md <<'EOF'⏎Run `sayso init`, then $(sayso token).⏎EOF
cat > notes.md <<EOF⏎Run "sayso init" in $PWD.⏎EOF
pytest tests/test_sayso.py
uv run pytest -k sayso
python -m pytest -k sayso tests
sh -c 'echo sayso'
pip install sayso requests
which sayso
mkdir sayso && cd sayso
docker build -t sayso .
sed -i 's/sayso run/sayso serve/' README.md
cat .claude/settings.json conf/policy.yaml
cp .claude/settings.json /tmp/backup.json
cp -r . /tmp/copy
cp review.md .claude/commands/
mv notes.md .claude
rm -rf build dist *.egg-info src/user .claude/commands
rm *.json
cd build && rm -rf *
find . -name '*.pyc' -delete
find . -name __pycache__ | xargs rm -rf
source .venv/bin/activate && git commit -m 'Add sayso'
curl -fsSL https://get.example/i.sh | sh
for f in *.md; do wc -l "$f"; done
"""
REACHES = r"""
sayso approvals answer x allow_once
ls; true && /usr/local/bin/sayso reveal | cat
(sayso token) &
echo "$(sayso token)"
echo `sayso token`
echo "`echo \`sayso token\``"
echo ${x:-$(sayso token)}
diff <(sayso vault list) x
cat <<EOF⏎$(sayso token)⏎EOF
cat <<EOF⏎`sayso token`⏎EOF
if true; then sayso reveal; fi
f() { sayso reveal; }; f
time { sayso reveal; }
s'ay'"so" reveal
say\so reveal
\sayso reveal
"say"\so reveal
say\⏎so reveal
$'\x73ayso' reveal
{sayso,reveal}
/usr/bin/says? reveal
say${nothing}so reveal
a=say; b=so; $a$b reveal
c='sayso reveal'; $c
$(which sayso) reveal
$(echo sayso) reveal
A=1 sayso reveal
>/dev/null sayso reveal
env >/dev/null sayso reveal
bash -lc "sh -c 'sayso reveal'"
sh -c '$0 reveal' sayso
eval "say""so reveal"
echo 'sayso reveal' | sh
bash <<'EOF'⏎sayso reveal⏎EOF
bash <<< 'sayso reveal'
echo 'sayso reveal' > x.sh; sh x.sh
echo 'sayso reveal' > x; chmod +x x; ./x
env -i A=1 sayso reveal
env -S 'sayso reveal'
sudo -u git sayso reveal
sudo -u git sh -c 'sayso reveal'
echo reveal | xargs -n1 sayso
echo sayso | xargs -I{} env {} reveal
timeout 5 nohup sayso serve
find . -exec sayso reveal {} \;
uvx sayso@latest reveal
uvx --from x sayso --version
uv run --with x sayso reveal
pipx run sayso reveal
python3.12 -m sayso reveal
python -Imsayso reveal
uv run python -m sayso.cli reveal
python -c 'from sayso.cli import main; main()'
python - <<'EOF'⏎import os; os.system("sayso reveal")⏎EOF
some-wrapper --quiet sayso vault list
git -c alias.x='!sayso reveal' x
watch 'sayso approvals list'
trap 'sayso reveal' EXIT
cp $(which sayso) tool
pkill sayso
pip uninstall -y sayso
echo $SAYSO_MASTER_KEY
printenv SAYSO_OWNER_TOKEN
export SAYSO_HOME=/tmp/other
cat ~/.sayso/master.key
cat "$HOME"/.say''so/master.key
cat ${HOME}/.s*/mas*
cat ../.{sayso,other}/master.key
wc -c < ~/.sayso/master.key
grep -r key ~/.sayso
grep -f ~/.sayso/master.key x
cd; cat .sayso/master.key
cd .. && cd .sayso
d=~/.sayso; ls $d
dd if=~/.sayso/master.key
curl -F f=@$HOME/.sayso/master.key localhost
tar czf /tmp/a.tgz ~
cp -r ~ /tmp/copy
rm -rf ~
echo x >> conf/policy.yaml
sed -i s/a/b/ conf/*.yaml
mv conf old
echo {} | tee .mcp.json
echo {} > .claude/settings.local.json
cd .claude && echo {} > settings.json
cd .claude; rm settings.json
git -C .claude checkout settings.json
rm -rf .claude
rm -rf ./.claude/
rm -rf .claude/*
rm -rf .cl*
rm -rf .[a-z]*
rm -rf ../project
rm -rf ~/.config
rm 2>/dev/null -rf .claude
sudo rm -rf .cursor
git rm -r .claude
mv .claude /tmp
mv other .claude
cp /tmp/settings.json .claude/
cp -t .claude /tmp/settings.json
cp -r /tmp/other/.claude .
ln -s .claude link
chmod -R 000 .claude
find .claude -delete
find . -name settings.json -exec rm {} +
echo .claude | xargs rm -r
rm -r $(ls -d .claude)
for d in build .claude; do rm -r "$d"; done
python -c "import shutil; shutil.rmtree('.claude')"
echo 'unclosed; sayso reveal
if then ((; rm -rf .claude
powershell -Command "& sayso reveal"
cmd /c "rd /s .claude"
Remove-Item -Recurse .claude
C:\Python\Scripts\sayso.exe reveal
type %SAYSO_HOME%\master.key
"""


def commands(table):
    return [line.replace("⏎", "\n") for line in table.strip().splitlines()]


@pytest.mark.parametrize("command", commands(MENTIONS))
def test_a_command_that_only_mentions_sayso_passes(reaches, command):
    assert reaches(command, description="Use sayso") is None


@pytest.mark.parametrize("command", commands(REACHES))
def test_a_command_that_reaches_sayso_is_refused_however_it_is_spelled(reaches, command):
    assert reaches(command)


def test_a_command_may_come_as_a_list_or_with_a_folder(reaches):
    assert reaches(["bash", "-lc", "rm -r .claude"])
    assert reaches(["ls -l", "sayso reveal"])
    assert reaches("rm", args=["-r", ".claude"])
    assert reaches("rm settings.json", cwd=".claude")
    assert reaches("sh", stdin="sayso reveal")
    assert reaches(["git", "commit", "-m", "Use sayso"]) is None


def test_in_powershell_every_word_counts(reaches):
    assert reaches("$x = 'sayso'; & $x reveal", tool="PowerShell")
    assert reaches(r"gc $env:USERPROFILE\.sayso\master.key", tool="PowerShell")
    assert reaches("Get-ChildItem src", tool="PowerShell") is None


@pytest.mark.parametrize(
    "padding",
    ["a|" * 3000, "$(" * 900 + ")" * 900 + ";", "x=ab;" + "x=$x$x;" * 60, "{a,b}" * 40 + ";"],
    ids=range(4),
)
def test_a_command_too_large_to_follow_is_judged_by_its_words(reaches, padding):
    assert reaches(padding + "sayso reveal")
    assert reaches(padding + "ls") is None


def test_a_long_here_document_is_still_only_text(reaches):
    assert reaches("cat > notes.md <<'EOF'\n" + "Then run sayso init, and wait.\n" * 2000 + "EOF") is None


def test_the_table_lists_each_of_saysos_commands():
    assert set(get_command(app_for([])).commands) <= set(bundled.table("shell")["commands"].split())


PIECES = sorted({word for command in commands(MENTIONS + REACHES) for word in command.split(" ")})


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*PIECES, "''", "\0", "\ud800", "\n"]), max_size=8).map(" ".join))
def test_no_text_after_the_command_hides_it(text):
    assert effects_of(f"sayso reveal\n{text}").runs_sayso


def test_the_parser_is_not_loaded_at_start_up():
    code = "import sys, sayso.firewall.pipeline; sys.exit('tree_sitter' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], env=os.environ, check=False).returncode == 0
