"""The checks of each client's configs and hooks."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from sayso.adapters.policy_file import PolicySource
from sayso.errors import InputError, SaysoError
from sayso.home import Home
from sayso.owner.adopt import hooks, launcher
from sayso.owner.adopt.clients import Client, HookFacts, clients
from sayso.owner.adopt.entries import Found, ServerEntry
from sayso.owner.adopt.hooks import HookFile
from sayso.owner.doctor.subject import Diagnosis, Status, Subject


def client_configs(subject: Subject) -> Iterator[Diagnosis]:
    if not subject.configs:
        yield Diagnosis("clients", Status.SKIPPED, "no client's config was found.")
    for found in subject.configs:
        check = f"client {found.client.name}"
        if found.fault:
            yield Diagnosis(check, Status.BROKEN, found.fault, f"Edit {found.path}.")
        elif errors := [error for entry in found.behind for error in _entry_errors(entry, found, subject)]:
            yield from (Diagnosis(check, *error) for error in errors)
        else:
            counts = f"{len(found.behind)} of {len(found.entries)}"
            yield Diagnosis(check, Status.OK, f"{found.path} loads. Entries behind Sayso: {counts}.")


def bypassing(subject: Subject) -> Iterator[Diagnosis]:
    for found in subject.configs:
        if names := ", ".join(entry.label for entry in found.bypassing):
            detail = f"{found.client.title} reaches these without Sayso: {names}."
            yield Diagnosis("bypass", Status.WARNING, detail, f"Run `{_adopt_command(found)}`.")


def shell(subject: Subject) -> Iterator[Diagnosis]:
    titles = dict.fromkeys(found.client.title for found in subject.configs if found.client.shell)
    detail = (
        "an agent with an unsandboxed shell runs as you, so it can read Sayso's home, answer requests and "
        "edit the policy." + (f" These clients have a shell: {', '.join(titles)}." if titles else "")
    )
    mend = "Turn on the client's sandbox, and keep Sayso's home out of it."
    yield Diagnosis("shell", Status.WARNING, detail, mend)


def _entry_errors(entry: ServerEntry, found: Found, subject: Subject) -> Iterator[tuple[Status, str, str]]:
    if entry.run is None or entry.disabled:
        return
    where, command = f"`{entry.name}` in {found.path}", entry.words[0]
    if launcher.is_missing(command):
        yield Status.BROKEN, f"{where} starts {command}, which is gone.", f"Run `{_adopt_command(found)}`."
    elif Path(command).name == command and not shutil.which(command):
        yield Status.BROKEN, f"{where} starts {command}, which is not on PATH.", "Give its full path."
    env = entry.settings.get("env")
    named = env.get("SAYSO_HOME") if isinstance(env, dict) else None
    home = Home(Path(str(named)).expanduser()) if named else Home.locate()
    policy = Path(entry.run.config or home.policy).expanduser()
    # A relative path or a variable means what the client makes of it.
    if entry.run.wrapped or not policy.is_absolute() or "$" in str(policy):
        return
    if policy.resolve() == subject.policy_path and subject.policy_error:
        return
    try:
        upstreams = PolicySource(policy).current().upstreams
    except InputError as error:
        yield Status.BROKEN, f"{where} needs a policy that loads.\n{error}", f"Mend {policy}."
        return
    if entry.run.only and entry.run.only not in upstreams:
        mend = f"Put it back, or run `{_adopt_command(found)} --undo` and adopt again."
        yield Status.BROKEN, f"{where} needs the upstream `{entry.run.only}`, which {policy} lacks.", mend


def _adopt_command(found: Found) -> str:
    file = "" if found.path in found.client.configs() else f' --file "{found.path}"'
    return f"sayso adopt --client {found.client.name}{file}"


def client_hooks(subject: Subject) -> Iterator[Diagnosis]:
    for client in clients().values():
        if client.hooks:
            yield from _examine(client, client.hooks, subject)


def _examine(client: Client, facts: HookFacts, subject: Subject) -> Iterator[Diagnosis]:
    check, adopt = f"hooks {client.name}", f"sayso adopt --client {client.name} --hooks"
    usual, adopted = facts.paths(), []
    with suppress(SaysoError):  # the check of the backups reports it
        adopted = hooks.backups_of(subject.some_store, client).paths()
    files, is_off = [], False
    for path in {path.resolve(): path for path in (*adopted, *usual) if path.is_file()}.values():
        try:
            file = HookFile.read(client, path)
            files += [file] if file.ours() else []
        except InputError as error:
            yield Diagnosis(check, Status.BROKEN, str(error), f"Edit {path}.")
            return
        is_off = is_off or bool(facts.switched_off and file.document.at(facts.switched_off) is True)
    if not files and (adopted or usual[0].parent.is_dir()):
        detail = f"{client.title}'s own shell, file and web tools do not pass Sayso."
        yield Diagnosis(check, Status.WARNING, detail, f"Run `{adopt}`.")
    for file in files:
        path = file.document.path
        mend = f"Run `{adopt}`." if path == usual[0] else f'Run `{adopt} --file "{path}"`.'
        if is_off:
            mend = f"Remove `{'.'.join(facts.switched_off or ())}` from its settings."
            yield Diagnosis(check, Status.BROKEN, f"{client.title} runs no hooks.", mend)
        elif problem := next(_hook_errors(file), None):
            yield Diagnosis(check, Status.BROKEN, f"{path}: {problem}", mend)
        elif len(files) > 1 and file is not files[0]:
            detail = f"{path} and {files[0].document.path} both run Sayso, which may judge a call twice."
            yield Diagnosis(check, Status.WARNING, detail, f'Run `{adopt} --undo --file "{path}"`.')
        elif file.incomplete():
            yield Diagnosis(check, Status.WARNING, f"{client.title} shows you tokens, not values.", mend)
        else:
            yield Diagnosis(check, Status.OK, f"{path} runs Sayso for each tool.")


def _hook_errors(file: HookFile) -> Iterator[str]:
    if events := ", ".join(event for event in file.incomplete() if event in file.facts.events):
        yield f"Sayso's hook is missing, narrowed or out of date for {events}."
    for words in {tuple(hooks.words_of(h) or ()) for handlers in file.ours().values() for h in handlers}:
        after = dict(pairwise(words))
        if launcher.is_missing(words[0]):
            yield f"its hook starts {words[0]}, which is gone."
        if after.get("hook") != file.client.name:
            yield "its hook answers in another client's format."
        if "--home" in after and not Path(after["--home"]).expanduser().is_dir():
            yield f"its hook uses the home {after['--home']}, which is gone."
        try:
            if "--config" in after:
                PolicySource(Path(after["--config"]))
        except InputError as error:
            yield f"its hook denies every call until its policy loads.\n{error}"
