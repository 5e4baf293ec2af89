"""Running one study, and storing what it found."""

import importlib
from pathlib import Path

from hybrid_tf.errors import HybridTFError
from hybrid_tf.storage import write_text
from hybrid_tf.studies.bench import Bench
from hybrid_tf.studies.plots import write_plot
from hybrid_tf.training.train import alone_in


def run_study(name: str, bench: Bench) -> Path:
    """Returns the table's file. The findings and the plot are beside it."""
    if not (bench.run.recipe.feature_pool and bench.run.recipe.regions):
        raise HybridTFError(f"--recipe {bench.run.recipe.name}: keeps no features to study; choose fast")
    with alone_in(bench.run):
        bench.claim_cache()
        findings = importlib.import_module(f"{__package__}.{name.replace('-', '_')}").study(bench)
        table = bench.folder / f"{name}{'-full' if bench.full else ''}.md"
        findings.write(table.with_suffix(".json"))
        write_plot(findings, table.with_suffix(".png"))
        write_text(table, findings.markdown())
    return table
