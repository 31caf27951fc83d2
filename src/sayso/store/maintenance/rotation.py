"""Changes the master key.

The key and the database cannot be written in one step. So the database first learns to open with either
key, then the new key is kept, then the old one is dropped. Wherever that stops, the kept key opens it.
"""

from dataclasses import replace

from sayso.errors import InputError, MasterKeyError
from sayso.store.db.database import get_setting, set_setting
from sayso.store.keys import master_key
from sayso.store.keys.master_key import MasterKey
from sayso.store.store import Store, finish_rotation

_RETIRED = "retired_keys"


def rotate(store: Store, now: float, new: MasterKey | None = None) -> MasterKey | None:
    """Change the master key. Returns the new key and where it is kept, or None if the owner must keep it."""
    home, old = store.home, store.key
    in_file = home.key_file.exists() and master_key.from_file(home.key_file).text == old.text
    ours_to_keep = in_file or old.source != master_key.VARIABLE
    if new is None and old.source == master_key.VARIABLE:
        raise InputError(
            f"The key comes from {master_key.VARIABLE}, which Sayso cannot change. Run "
            "`sayso keygen > FILE`, then `sayso key rotate --new-key FILE`, then set the variable to it."
        )
    new = new or MasterKey(master_key.generate(), "")
    if new.decode() == old.decode():
        raise InputError("That is the key in use. Make a new one with `sayso keygen`.")
    unlocked = replace(store.unlocked, master=new, signed=True)
    overtaken = MasterKeyError("Another `sayso key rotate` was at work. This one changed nothing.")
    retire(store, [old])
    with store.database.write() as connection:
        if (master_key.find(home) or old).text != old.text:
            raise overtaken
        master_key.wrap(connection, unlocked, master_key.NEXT)
        ours = get_setting(connection, master_key.NEXT)
    with store.database.write() as connection:
        if get_setting(connection, master_key.NEXT) != ours:
            raise overtaken
        kept = master_key.keep(home, new.text) if ours_to_keep else None
        finish_rotation(connection, now)
        store.vault.changed(connection)
    store.database.scrub()
    store.unlocked, store.key = unlocked, kept or new
    return kept


def retired(store: Store) -> list[MasterKey]:
    """The earlier master keys. They are kept, sealed, for the backups that were made under them."""
    with store.database.read() as connection:
        sealed = get_setting(connection, _RETIRED)
    texts = store.cipher.unseal(bytes.fromhex(sealed), _RETIRED) if sealed else []
    return [MasterKey(text, "the store") for text in texts]


def retire(store: Store, keys: list[MasterKey]) -> None:
    texts = sorted({key.text for key in (*keys, *retired(store))})
    with store.database.write() as connection:
        set_setting(connection, _RETIRED, store.cipher.seal(texts, _RETIRED).hex())
