"""pyinfra's SSH connector, forwarded to nopy's connections. It spells commands, and decides nothing."""

import io
import os
import shlex
import shutil
import tempfile
from base64 import b64decode, b64encode
from collections.abc import Iterable
from typing import IO, Any

import click
import nopy_output
from nopy_channel import Message, channel
from nopy_patch import Function, around, replaced
from pyinfra import logger
from pyinfra.api import Config, connect
from pyinfra.api.exceptions import ConnectError, PyinfraError
from pyinfra.api.util import get_file_io
from pyinfra.connectors import util
from pyinfra.connectors.ssh import SSHConnector

Arguments = dict[str, Any]


def encode(text: str) -> str:
    """Bytes that were not UTF-8 in a command's output go back as they came."""
    return b64encode(text.encode(errors="surrogateescape")).decode()


def local_path(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def is_large_file(file: Any) -> bool:
    """Whether nopy had better read it from disk. A small size may be a lie, as in /proc."""
    if not isinstance(file, io.BufferedReader) or not isinstance(file.name, str) or not os.path.isfile(file.name):
        return False
    opened = os.fstat(file.fileno())
    return opened.st_size > 1 << 16 and os.path.samestat(opened, os.stat(file.name))


class Lines(list[bytes]):
    """As much of a file as pyinfra needs to write `_stdin`."""

    write = list.append

    def close(self) -> None:
        pass


class Request:
    """A command for nopy, and then its result."""

    def __init__(self, arguments: Arguments, **message: Any) -> None:
        elevation = ("sudo", "_su_", "doas", "dzdo")
        become = {key: value for key, value in arguments.items() if value and any(word in key for word in elevation)}
        self.message: Message = {"as": become, **message}
        self.arguments = arguments
        self.timeout: float = arguments.get("_timeout") or 0
        self.upload_size = 0
        self.status: int | None = None
        self.error: Exception | None = None
        self.output = util.CommandOutput([])
        self.unfinished = {"stdout": bytearray(), "stderr": bytearray()}
        # The prefix with which to print lines as they come, and a file that takes standard output instead.
        self.echo: str | None = None
        self.sink: IO[bytes] | None = None

    def take(self, stream: str, data: bytes) -> None:
        if self.sink and stream == "stdout":
            self.sink.write(data)
            return
        self.unfinished[stream] += data
        if b"\n" in data:
            whole, _, self.unfinished[stream] = self.unfinished[stream].rpartition(b"\n")
            for line in whole.decode(errors="surrogateescape").split("\n"):
                self.output.combined_lines.append(util.OutputLine(stream, line))
                if self.echo is not None:
                    click.echo(self.echo + line, err=True)

    def end(self, status: int) -> None:
        self.status = status
        for stream in [stream for stream, rest in self.unfinished.items() if rest]:
            self.take(stream, b"\n")

    @property
    def succeeded(self) -> bool:
        return self.status in self.message.get("success", [0])

    def result(self) -> tuple[bool, util.CommandOutput]:
        if self.error and not self.succeeded:
            raise self.error
        return self.succeeded, self.output


class Connector(SSHConnector):
    # True while pyinfra ends the step: the login outlasts that, and nopy serves it even after a signal.
    ending = False

    def prepare(self) -> None:
        """Stands in for __init__, which has run for SSHConnector."""
        self.target: Message = {}
        # The operations of which the host may have run a command.
        self.begun: set[str | None] = set()

    def set_target(self) -> None:
        # Only what the user set, since pyinfra's defaults would outrank the ssh config.
        self.target = {key: value for key, value in self.data.items() if self.host.data.get(key) is not None}
        self.target["ssh_hostname"] = self.data["ssh_hostname"] or self.host.name
        for key in self.target.keys() & {"ssh_key", "ssh_config_file", "ssh_known_hosts_file"}:
            self.target[key] = self.target[key] and local_path(str(self.target[key]))
        if self.state.config.CONNECT_TIMEOUT != Config.CONNECT_TIMEOUT:
            self.target["connect_timeout"] = int(self.state.config.CONNECT_TIMEOUT or 0)

    def connect(self) -> None:
        self.set_target()
        reply = channel.ask("connect", target=self.target)
        if "error" in reply:
            raise ConnectError(reply["error"])

    def disconnect(self) -> None:
        if not self.ending:
            channel.ask("disconnect", target=self.target)

    def send(self, requests: list[Request]) -> None:
        """Run the requests in order, until one fails."""
        self.begun.add(self.host.executing_op_hash)
        first, commands = requests[0], [request.message for request in requests]
        details = {"timeout": first.timeout, "live": first.echo is not None, "cleanUp": self.ending}
        for reply in channel.call("run", target=self.target, commands=commands, **details):
            for piece in reply.get("output", ()):
                requests[piece["command"]].take(piece["stream"], b64decode(piece["data"]))
        statuses = reply.get("statuses", ())
        for request, status in zip(requests, statuses, strict=False):
            request.end(status)
        if "error" in reply:
            kinds = {"timeout": TimeoutError, "unanswered": PyinfraError}
            cut_short = requests[len(statuses)]
            cut_short.error = kinds.get(reply["failure"], OSError)(reply["error"])
            if reply["failure"] == "lost":
                cut_short.end(-1)  # as from paramiko, which a reboot may count on

    def execute(self, request: Request) -> Request:
        self.send([request])
        return request

    def shell_request(self, command: Any, arguments: Arguments) -> Request:
        place = {key: arguments.get(key) for key in ("_env", "_chdir")}
        script = util.make_unix_command(command, _shell_executable=None, **place).get_raw_value()
        shell = arguments.get("_shell_executable", "sh")
        successes = list(arguments.get("_success_exit_codes") or [0])
        request = Request(arguments, script=encode(script), success=successes)
        request.message.update(shell="-" if shell is None else shell, terminal=bool(arguments.get("_get_pty")))
        if stdin := arguments.get("_stdin"):
            util.write_stdin(stdin, lines := Lines())
            request.message["stdin"] = b64encode(b"".join(lines)).decode()
        return request

    def run_shell_command(
        self, command: Any, print_output: bool = False, print_input: bool = False, **arguments: Any
    ) -> tuple[bool, util.CommandOutput]:
        request = self.shell_request(command, arguments)
        if print_input:
            shown = {key: value for key, value in arguments.items() if not key.endswith("_password")}
            util.extract_control_arguments(shown)  # type: ignore[arg-type]
            click.echo(f"{self.host.print_prefix}>>> {util.make_unix_command(command, **shown)}", err=True)
        request.message["kept"] = nopy_output.is_kept()
        if print_output:
            request.echo = self.host.print_prefix
        return self.execute(request).result()

    def file_request(self, verb: str, path: Any, arguments: Arguments) -> Request:
        request = Request(arguments, **{verb: {}})
        request.timeout = 0  # pyinfra bounds only commands
        # pyinfra moves a file with `cp` when the user changes, and only then does _chdir apply.
        if any(arguments.get(key) for key in ("_sudo", "_su_user", "_doas", "_dzdo")):
            path = os.path.join(arguments.get("_chdir") or "", path)
        request.message["path"] = encode(str(path))
        return request

    def upload_request(self, source: Any, path: Any, arguments: Arguments) -> Request:
        request = self.file_request("upload", path, arguments)
        temp_dir = str(arguments.get("_temp_dir") or self.state.config.TEMP_DIR or "")
        request.message["upload"].update(narrow=getattr(path, "narrow", ""), tempDir=temp_dir)
        with get_file_io(source) as file:
            if is_large_file(file):
                request.message["stdinFile"] = encode(os.path.abspath(file.name))
                request.upload_size = os.path.getsize(file.name)
            else:
                content = file.read()
                request.upload_size = len(content)
                request.message["stdin"] = encode(content) if isinstance(content, str) else b64encode(content).decode()
        return request

    def transferred(self, request: Request) -> bool:
        succeeded, output = request.result()
        if not succeeded:
            logger.error("%sCould not transfer the file: %s", self.host.print_prefix, output.stderr)
            if not request.message["as"]:
                raise OSError(output.stderr)  # as from SFTP
        return succeeded

    def put_file(self, filename_or_io: Any, remote_filename: Any, *_: Any, **arguments: Any) -> bool:
        return self.transferred(self.execute(self.upload_request(filename_or_io, remote_filename, arguments)))

    def get_file(self, remote_filename: Any, filename_or_io: Any, *_: Any, **arguments: Any) -> bool:
        request = self.file_request("download", remote_filename, arguments)
        with tempfile.TemporaryFile() as request.sink:
            if not self.transferred(self.execute(request)):
                return False
            request.sink.seek(0)
            with get_file_io(filename_or_io, "wb") as file:
                shutil.copyfileobj(request.sink, file)
        return True

    def rsync(self, src: str, dest: str, flags: Iterable[str], print_output: bool = False, **arguments: Any) -> bool:  # type: ignore[override]
        if "error" in (reply := channel.ask("share", target=self.target)):
            raise OSError(reply["error"])
        user = arguments.get("_sudo_user")
        remote = ["sudo", *(["-u", user] if user else []), "rsync"] if arguments.get("_sudo") else ["rsync"]
        ssh = " ".join("'" + word.replace("'", "''") + "'" for word in reply["ssh"])  # rsync's own quoting
        name = self.target["ssh_hostname"]
        options = shlex.join(["--rsh", ssh, "--rsync-path", shlex.join(remote)])
        command = f"rsync {' '.join(flags)} {options} {src} {shlex.quote(f'[{name}]' if ':' in name else name)}:{dest}"
        status, output = util.run_local_process(command, print_output=print_output, print_prefix=self.host.print_prefix)
        self.run_shell_command("true")  # nopy looks after each command whether a new login is due
        if status != 0:
            raise OSError(output.stderr)
        return True


# The class that takes SSHConnector's place. A patch for speed may put a subclass here.
chosen = Connector


def apply() -> None:
    @around(SSHConnector, "__init__")
    def forward(initialise: Function, connector: Any, *arguments: Any) -> None:
        initialise(connector, *arguments)
        if type(connector) is SSHConnector and connector.data["ssh_paramiko_connect_kwargs"] is None:
            connector.__class__ = chosen
            connector.prepare()

    @around(connect, "connect_all")
    def or_only_list(connect_all: Function, state: Any) -> None:
        if not channel.job["onlyList"]:
            connect_all(state)
            return
        for host in state.inventory:
            if isinstance(host.connector, Connector) and state.is_host_in_limit(host):
                host.connector.set_target()
                channel.ask("member", host=host.name, target=host.connector.target)
        raise SystemExit

    @around(connect, "disconnect_all")
    def keep_logins(disconnect_all: Function, state: Any) -> None:
        with replaced(Connector, ending=True):
            disconnect_all(state)
