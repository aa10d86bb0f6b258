"""The SIMD code compiles for 64-bit ARM. Nothing here runs it."""

import os
import re
import sys

import pytest
from llvmlite import binding

from services import ROOT, execute

_WRITE_IR = """
import pathlib, sys, graphgram, builders
from graphgram.kernels.mmd import cpu, direct, gradients, repeats, waves
graphs = builders.random_graphs(3)
for choice in (True, False):
    repeats.is_quicker = lambda *_: choice
    graphgram.MMDKernel().fit_transform(graphs)
graphgram.MMDKernel(embedding=256).fit_transform(graphs)
graphgram.DeepMMDKernel(epochs=1).fit(graphs)
for module in (cpu, direct, gradients, repeats, waves):
    for name, function in vars(module).items():
        for signature in getattr(function, "signatures", ()):
            path = pathlib.Path(sys.argv[1], f"{module.__name__.split('.')[-1]}.{name}.ll")
            path.write_text(function.inspect_llvm(signature))
"""


@pytest.mark.slow
def test_every_module_with_vector_code_compiles_to_neon(tmp_path):
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": tmp_path}
    execute(sys.executable, "-c", _WRITE_IR, tmp_path, env=os.environ | generic, cwd=ROOT / "tests")
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    machine = binding.Target.from_triple("aarch64-unknown-linux-gnu").create_target_machine(opt=0)
    with_neon = set()
    for path in tmp_path.glob("*.ll"):
        # LLVM itself has put this one in, for numba's counting of references.
        code = path.read_text().replace("llvm.x86.atomic.", "atomic.")
        assert "llvm.x86" not in code, path.name
        module = binding.parse_assembly(code.replace(" immarg", ""))
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        if re.search(r"fm(la|ul)\s+v\d+\.(4s|2d)", machine.emit_assembly(module)):
            with_neon.add(path.name.partition(".")[0])
    assert with_neon == {"cpu", "direct", "gradients", "repeats", "waves"}
