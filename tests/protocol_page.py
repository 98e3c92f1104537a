"""Follows docs/writing-a-protocol.md with the page's own file and commands."""

import os
import re

from support import BUILD, ROOT, run

PAGE = (ROOT / "docs" / "writing-a-protocol.md").read_text()


def commands(section):
    """Yields each command of a numbered section, with the start of a line that it must print."""
    text = re.search(rf"^## {section}\. .*?(?=^## )", PAGE, re.M | re.S)[0]
    found = re.findall(r"^\$ (.*)\n((?![$`]).*)?", text, re.M)
    assert found
    yield from found


def follow(section, folder):
    """Returns what the commands printed."""
    (folder / "my_fix.h").write_text(re.search(r"```c\n(.*?)```", PAGE, re.S)[1])
    path = f"{BUILD / 'bin'}{os.pathsep}{os.environ['PATH']}"
    printed = ""
    for command, expected in commands(section):
        fails = expected.startswith(("unsafe", "Root cause", "FAILED"))
        result = run("sh", "-c", command, cwd=folder, env={"PATH": path}, expect=int(fails))
        assert re.search(f"^{re.escape(expected)}", result.stdout, re.M), (command, result.stdout)
        printed += result.stdout
    return printed
