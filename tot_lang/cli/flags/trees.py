"""The commands that work on a tree without running it."""

from tot_lang.cli.flags import shared
from tot_lang.cli.flags.shared import Commands, command, expanded

# The kinds of tree that `tot new` starts from, each with an input to try.
STARTERS = {
    "classify": "My parcel is a week late",
    "extract": "Send 3 staplers to Nairobi",
    "steps": "pear, fig, apple, plum",
    "world": "11",
}


def add_commands(commands: Commands) -> None:
    check = command(
        commands,
        "check",
        "trees:check",
        "report a tree's mistakes and its cost",
        shared.tree_flags,
        shared.set_flags,
        shared.json_flags,
    )
    check.add_argument("--model", metavar="M", help="also say what this model does natively")
    check.add_argument("--probe", action="store_true", help="load or call the model, and try it briefly")
    shared.runtime_flags(check)
    shared.settings_flags(check)

    compile_ = command(
        commands,
        "compile",
        "trees:compile_",
        "show the exact prompts and constraints",
        shared.tree_flags,
        shared.inputs_flags,
        shared.set_flags,
    )
    compile_.add_argument("--target", choices=["outlines", "lmql"], help="write source for this library")
    compile_.add_argument(
        "-o", "--output", type=expanded, metavar="DIR", help="write the source under DIR/TREE/"
    )

    new = command(commands, "new", "new:new", "start a tree from a working one")
    new.add_argument("--kind", choices=list(STARTERS), default="steps", help="the starter (default: steps)")
    new.add_argument("name", type=expanded, metavar="NAME", help="the folder to create")
    command(
        commands,
        "list",
        "trees:list_",
        "list the shipped trees, the strategies and the physics skills",
        shared.json_flags,
    )
    schema = command(
        commands, "schema", "trees:schema", "print the JSON Schema of a tree's file, for editors"
    )
    schema.add_argument("section", nargs="?", choices=["initial", "reasoning", "answer"])
