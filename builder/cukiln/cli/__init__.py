"""The command line. Each command lives in the module of its name and is imported only when it runs."""

import importlib
import sys

import click
from click.shell_completion import CompletionItem

from cukiln import __version__
from cukiln.errors import CukilnError, MachineError

COMMANDS = {
    "init": "Write a starter matrix.yaml.",
    "doctor": "Say which back ends work here, and how to fix the others.",
    "plan": "Show the cells of a matrix and what they would compile.",
    "kernels": "List the kernels of the matrix's CUTLASS release.",
    "lock": "Pin sources and toolchains in matrix.lock.",
    "bump": "Move a matrix to a new upstream release.",
    "render": "Write each cell's spec, Containerfile and mock config.",
    "build": "Build, audit and package cells.",
    "test": "Install built cells as a user would, and run their tests.",
    "shell": "Open a cell's build root, with the tree of its failed build.",
    "logs": "Find why a build failed, and other problems, in its log.",
    "audit": "Check the GPU and host code inside packages.",
    "verify": "Rebuild, and trace any difference to its cause.",
    "bench": "Check and time built kernels on a GPU.",
    "compare": "Show what changed between two runs, per architecture.",
    "report": "Write an HTML report of a build's results.",
    "publish": "Put built packages into dnf, apt and pip repositories.",
    "release": "In a CI job, publish to GitHub's or GitLab's Pages and Releases.",
    "ci": "Print CI job lists, or write a workflow.",
    "schema": "Print the JSON Schema of matrix.yaml.",
    "clean": "Free the caches.",
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"cukiln.cli.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        names = [CompletionItem(name, help=text) for name, text in COMMANDS.items() if name.startswith(incomplete)]
        return names + click.Command.shell_complete(self, ctx, incomplete)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except CukilnError as error:
            click.echo(f"error: {error}", err=True)
            sys.exit(error.exit_code)
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            click.echo(f"error: {error}", err=True)
            sys.exit(MachineError.exit_code)
        except KeyboardInterrupt:
            click.echo("interrupted", err=True)
            sys.exit(130)


@click.group("cukiln", cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Build checked, reproducible packages of a CUDA library from one matrix.yaml.

    Start with `cukiln init --build` in your project. A cell is one build: a CUDA release, a set of GPU architectures
    (archs) and a distro.
    """
