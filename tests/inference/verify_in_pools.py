"""Prints what a Verifier answers in this process, in a spawned one and in a forked one."""

import multiprocessing
import sys

from hybrid_tf import HybridTFError, Verifier

if __name__ == "__main__":
    model, *photos = sys.argv[1:]
    verifier = Verifier.load(model)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        spawned = pool.apply_async(verifier.verify, photos)
        print(verifier.verify(*photos).probability, spawned.get(120).probability, sep="\n")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        for work in (verifier.verify, photos), (Verifier.load, [model]):
            try:
                pool.apply_async(*work).get(60)
            except HybridTFError as error:
                print(error)
