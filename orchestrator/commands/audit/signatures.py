"""Signs a log's last hash with OpenSSH's own tool, so that agents and hardware keys work."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import ValidationError

from ....policies.audit.verify import Verification
from ....policies.errors import BadInput, DependencyFailed
from ....policies.facts import Fact
from ....policies.text import decode

NAMESPACE = "redfirst-audit"
SIGNERS_NOT_GIVEN = "The log has signatures; give --signers FILE to check them."
_SIGNERS_LINE = "Each line is a name and then a public key: `dev@example.org ssh-ed25519 AAAA...`."


class Signature(Fact):
    head: str  # the signed message, with no line end
    signature: str


class Signatures(Fact):
    version: Literal[1] = 1
    signatures: tuple[Signature, ...] = ()


def signatures_path(log: Path) -> Path:
    return log.with_name(f"{log.name}.signatures")


def add_signature(log: Path, head: str, key: Path) -> Path:
    """Earlier signatures stay, so that several people can sign one log."""
    if not key.is_file():
        raise BadInput(
            f"There is no key file {key}.", "Give an SSH private key, or the public key of one in ssh-agent."
        )
    with tempfile.TemporaryDirectory() as scratch:
        message = Path(scratch, "head")
        message.write_text(head, encoding="ascii")
        # The terminal stays attached: ssh-keygen may ask for a passphrase, or a touch of the key.
        command = [_program(), "-q", "-Y", "sign", "-n", NAMESPACE, "-f", str(key.absolute()), str(message)]
        errors = None if sys.stderr.isatty() else subprocess.PIPE
        done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=errors, text=True, errors="replace")
        if done.returncode:
            said = " ".join((done.stderr or "").replace("@", " ").split()).rstrip(".")
            remedy = "Give a private key that only you can read, or `ssh-add` it and give its public key."
            raise BadInput(f"ssh-keygen could not sign with {key}{f': {said}' if said else ''}.", remedy)
        new = Signature(head=head, signature=message.with_suffix(".sig").read_text(encoding="ascii"))
    target = signatures_path(log)
    with FileLock(f"{target}.lock"):
        kept = Signatures(signatures=tuple(dict.fromkeys([*_stored(log), new])))
        draft = target.with_name(f"{target.name}.tmp")
        draft.write_text(kept.model_dump_json(indent=2) + "\n", encoding="utf-8")
        draft.replace(target)
    return target


def read_signers(path: Path) -> str:
    try:
        text = decode(path.read_bytes()) or ""
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.", "Give an allowed-signers file.") from error
    # A key's blob always starts with the length of its type's name; a name and that type come before it.
    lines = (line.split() for line in text.splitlines() if not line.lstrip().startswith("#"))
    if not any(word.startswith("AAAA") for words in lines for word in words[2:]):
        raise BadInput(f"{path} names no signer.", _SIGNERS_LINE)
    return text


def check_signatures(log: Path, found: Verification, signers: str | None) -> Verification:
    path = signatures_path(log)
    if signers is None:
        return found.without(SIGNERS_NOT_GIVEN) if path.exists() else found
    try:
        stored = _stored(log)
    except BadInput as error:
        return found.failing("signature", error.cause)
    current = [signature for signature in stored if signature.head == found.head]
    if names := [name for signature in current for name in _signers_of(signature, signers)]:
        return found.model_copy(update={"signed_by": tuple(dict.fromkeys(names))})
    if current:
        return found.failing("signature", "No signature of the log is a valid one by an allowed signer.")
    if stored:
        return found.failing("signature", "The log is not as it was signed: it was rewritten or cut, or went on.")
    return found.failing("signature", f"The log is not signed: there is no {path.name} beside it.")


def _stored(log: Path) -> tuple[Signature, ...]:
    path = signatures_path(log)
    try:
        return Signatures.model_validate_json(decode(path.read_bytes()) or "").signatures if path.exists() else ()
    except (OSError, ValidationError) as error:
        cause = f"{path} is damaged, or from a newer redfirst."
        raise BadInput(cause, "Upgrade, or move it away and sign again.") from error


def _signers_of(signature: Signature, signers: str) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "signers").write_text(signers, encoding="utf-8")
        Path(scratch, "signature").write_text(signature.signature, encoding="utf-8")

        def ask(*words: str) -> subprocess.CompletedProcess[str]:
            command = [_program(), "-Y", *words, "-f", "signers", "-s", "signature"]
            return subprocess.run(
                command, cwd=scratch, input=signature.head, capture_output=True, encoding="utf-8", errors="replace"
            )

        # Finding a name checks only the key that the signature claims, not the signature.
        names = ask("find-principals").stdout.splitlines()
        return [name for name in names if ask("verify", "-n", NAMESPACE, "-I", name).returncode == 0]


def _program() -> str:
    if program := shutil.which("ssh-keygen"):
        return program
    raise DependencyFailed(
        "ssh-keygen is not installed.", "Install OpenSSH 8.2 or later: `apt install openssh-client`."
    )
