"""What zsh and fish make of the Tab key, with the scripts that the program prints."""

import os
import pty
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ.get("COWATT_BINARY_DIR", Path(__file__).resolve().parents[2] / "build"))

# The line as typed, and its last word once completed.
CASES = {
    "cowatt adv": "advise",
    "cowatt advise when --dead": "--deadline",
    "cowatt study --quick nb": "nbody",
    "cowatt plan --strategy ma": "matching",
    "cowatt plan --strategy=ma": "--strategy=matching",
    "cowatt plan --from my": "my trials.csv",
    "cowatt plan --from=my": "--from=my trials.csv",
}

# zsh completes only in its line editor, so that is made to press Tab as it starts.
ZSHRC = """
autoload -U compinit && compinit -u -D
eval "$(cowatt completion zsh)"
zle-line-init() {
  LBUFFER=$TYPED
  zle complete-word
  local -a parts=(${(z)BUFFER})
  print -r -- ${(Q)parts[-1]} >$HOME/completed
  exit
}
zle -N zle-line-init
"""


class Completion(unittest.TestCase):
    def setUp(self) -> None:
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.home / "my trials.csv").touch()

    def shell(self, line: str, *words: str, terminal: int | None = None) -> None:
        path = f"{BUILD}:{os.environ['PATH']}"
        subprocess.run(
            words,
            cwd=self.home,
            env={"PATH": path, "HOME": str(self.home), "TERM": "dumb", "TYPED": line},
            stdin=terminal,
            start_new_session=True,
            timeout=60,
            check=True,
        )

    def completed(self) -> list[str]:
        return (self.home / "completed").read_text().splitlines()

    @unittest.skipUnless(shutil.which("zsh"), "zsh is not installed")
    def test_zsh(self) -> None:
        (self.home / ".zshrc").write_text(ZSHRC)
        ends = pty.openpty()
        for end in ends:
            self.addCleanup(os.close, end)
        for line, word in CASES.items():
            self.shell(line, "zsh", "--no-globalrcs", "-i", terminal=ends[1])
            self.assertEqual(self.completed(), [word], line)

    @unittest.skipUnless(shutil.which("fish"), "fish is not installed")
    def test_fish(self) -> None:
        script = 'cowatt completion fish | source; complete -C "$TYPED" | cut -f1 >completed'
        for line, word in CASES.items():
            self.shell(line, "fish", "--no-config", "-c", script)
            self.assertEqual(self.completed(), [word], line)


if __name__ == "__main__":
    unittest.main()
