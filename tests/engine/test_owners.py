import subprocess
import sys

import pytest

from builder.engine.owners import has_ended, this_process
from tests.support.rig import ROOT


def test_a_process_has_ended_once_it_is_gone_and_not_before():
    script = "from builder.engine.owners import this_process; print(this_process())"
    other = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).strip()
    assert (has_ended(other), has_ended(this_process())) == (True, False)


@pytest.mark.parametrize("owner", ["true", "0123456789-99999999", "HERE-0", "HERE-" + "9" * 30])
def test_an_owner_on_another_machine_or_of_another_form_is_taken_to_live(owner):
    assert not has_ended(owner.replace("HERE", this_process().split("-")[0]))
