"""Make the files with which `tot eval crossword` is measured. Add `--model random` for each control.

python benchmarks/crossword.py pool mini0505.json > pool.txt
tot eval crossword mini0505_0_100_5.json --input words=@pool.txt --concurrency 1
tot eval crossword mini0505_0_100_5.json
python benchmarks/crossword.py large > large.ipuz
tot eval crossword large.ipuz --input words=@/usr/share/dict/american-english
"""

import argparse
from pathlib import Path

from tot_lang import InputError
from tot_lang.data import read_problems
from tot_lang.worlds.crossword import build_ipuz

# Model-written, and far easier than a newspaper's.
LARGE = {
    "anchor": "It keeps a ship in place",
    "apron": "A cook's protective garment",
    "attic": "The room under the roof",
    "barrel": "A large wooden cask",
    "beard": "Hair on the chin",
    "bridge": "A way across a river",
    "candle": "A wax light with a wick",
    "castle": "A fortified royal home",
    "comet": "An icy body with a tail, seen in the sky",
    "desert": "A dry, sandy region",
    "eagle": "A large bird of prey",
    "elbow": "The joint in the middle of the arm",
    "envelope": "A cover for a letter",
    "forest": "A large area of trees",
    "glacier": "A slow river of ice",
    "harvest": "The gathering of crops",
    "honey": "What bees make",
    "island": "Land with water all round it",
    "ladder": "It has rungs",
    "lemon": "A sour yellow fruit",
    "library": "A place to borrow books",
    "mirror": "A looking glass",
    "needle": "A tool for sewing",
    "nest": "A bird's home",
    "oar": "A pole for rowing",
    "onion": "A bulb that makes cooks cry",
    "orchard": "A field of fruit trees",
    "oven": "Where bread is baked",
    "pilot": "One who flies a plane",
    "rain": "Water that falls from clouds",
    "saddle": "A rider's seat",
    "spider": "It spins a web",
    "tailor": "One who makes suits",
    "tea": "A drink made from leaves",
    "thunder": "The sound after lightning",
    "tunnel": "An underground passage",
    "umbrella": "It is opened to keep dry",
    "violin": "A fiddle",
    "winter": "The coldest season",
    "wool": "A sheep's coat",
}


def pooled(path):
    """Sorted, so that it does not tell which words belong together."""
    data = read_problems(path, ["puzzle"], ["puzzle"])
    if data.format != "crossword":
        raise InputError(f"{path} holds no crosswords")
    grids = [problem.expected.lower().split() for problem in data.problems]
    lines = [line for rows in grids for line in (*rows, *map("".join, zip(*rows, strict=True)))]
    return sorted({word for line in lines for word in line.split("#") if len(word) > 1})


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    tasks = parser.add_subparsers(dest="task", required=True)
    tasks.add_parser("pool", help="every word of a file's puzzles").add_argument("data", type=Path)
    tasks.add_parser("large", help="a grid of 40 entries")
    flags = parser.parse_args()
    if flags.task == "large":
        print(build_ipuz((clue, word) for word, clue in LARGE.items()), end="")
        return
    try:
        print("\n".join(pooled(flags.data)))
    except InputError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
