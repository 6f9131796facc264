"""The estimator's messages, with their advice for Python turned into advice for the command."""

import re

# Each pattern runs to the end of its sentence, or of the message.
_REWORDINGS = {
    r"Make ids the index or drop them; .*": "Name one with --id to have it in the CSV, and give "
    "the others to --drop.",
    r"Leave the view out, or encode it with PerView\..*": "Leave the file out, or give --sep if "
    "its lines were not split into columns.",
    r"Read the file with sep=('.*')\.": r"Give --sep \1.",
    r"Read the file with index_col=0\.": "Give it to --id or --drop.",
    r"Drop it with \.dropna.*": "Give it to --drop.",
    r"Read the file with skiprows= or header=\.": "Give the line of the names with --header.",
    r"Drop it, or read the file with skipfooter=1\.": "Remove it from the file.",
    r"Read the file with the right sep=, decimal=.*": "Correct it, or give the column to "
    "--category or --drop.",
    r"Convert the column, as with pd\.to_datetime.*": "Correct it, call it a gap with --missing, "
    "or give the column to --drop.",
    r"Convert it, or read the file with the same sep=.*": "Correct it, or call it a gap with "
    "--missing.",
    r"give ('.*') a categorical dtype\.": r"give --category \1.",
    r"Pass vectors as a view of their own.*": "Give the column to --drop.",
    r"n_samples=(\d+) should be >= n_clusters=(\d+) .*": r"There are only \1 samples, which is too "
    r"few for --clusters \2.",
    r"n_clusters=(\d+) clusters": r"the \1 clusters",
    r"Unless a network has collapsed, the data": "The data",
    r"Labels were still changing after .*": "Some samples were still moving between clusters when "
    "training ended.",
    r" (To use it all the same|Drop them), [^.]* view_weights\.": "",
    r" If it is '\w+', give it that in scale=.*": "",
    r"Check them with skmvc\.inspection": "Check them in the page from --report",
    r"or n_clusters be wrong": "or the number of clusters be wrong",
    r"Fit without batch=, and compare\.": "Run without --batch, and compare.",
    r"Pass Views\(\.\.\., batch=\.\.\.\), with": "Name its column with --batch, and use",
    r"disagree on batch=('.*?'): (.*) Pass the labels .*": r"disagree on the batch column \1: \2",
    r"Pass the same columns, and the views in the same order or by name\.": "Give files with the "
    "same columns as before, in the same order.",
    r"make the rows NaN or pass a mask\.": "leave their cells empty.",
    r"[Rr]eplace it with NaN(, or with its real value)?": "Call it a gap with --missing",
    r"(Choose|Say which|Name the labels|Name another) with [a-z_]+=.*?\. (?=.* holds: )": "Save "
    "the views alone in a file, or read it in Python with load_mat. ",
    r"Replace the photo, or put None .*": "Replace the photo, or remove it.",
    r"^pretrained= needs": "--pretrained needs",
    r"Check the name and the network, or give a folder\.": "Check the network.",
    r"skmvc\.save": "skmvc",
    r"row \d+ \(id (.*?)\)": r"sample \1",
}


def for_command(message: str) -> str:
    for pattern, wording in _REWORDINGS.items():
        message = re.sub(pattern, wording, message)
    return message
