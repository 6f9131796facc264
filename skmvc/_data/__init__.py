"""From what the user passed to checked samples: containers, ids, columns and missing views.

``views.Views`` is the public container. It holds ``samples.Samples``, which hold a ``storage.View``
for each view. ``reading`` has the two ways in: ``read_for_fit`` and ``read_as_fitted``.
"""

from .assembly import modality_columns, stack_blocks
from .cells import NULL_WORDS, is_number, is_placeholder, parse_days, spell, split_words
from .columns import Column, ColumnDetails, case_variants, infer_type, is_id_name, split_options
from .containers import is_anndata
from .labels import align_column, align_labels, named_batches, sections
from .notation import Quantity, decimal_mark, is_local_date, read_quantity, written_type
from .photos import PHOTO, is_photo_name, is_picture, open_photo, photo_digest
from .reading import (
    ColumnGroups,
    FitInput,
    accepts_sparse,
    as_samples,
    read_as_fitted,
    read_for_fit,
    take_samples,
)
from .samples import NO_LABEL, Samples, blank_warnings, default_names, sample_rows, with_blanks
from .storage import (
    Magnitudes,
    View,
    affordable_rows,
    empty_rows,
    has_values,
    number_columns,
    read_numbers,
    stack_rows,
)
from .validation import (
    ColumnRoles,
    Layout,
    check_trainable,
    match_columns,
    match_views,
    with_known_spellings,
)
from .views import Views, unwrap, wrap

__all__ = [
    "NO_LABEL",
    "NULL_WORDS",
    "PHOTO",
    "Column",
    "ColumnDetails",
    "ColumnGroups",
    "ColumnRoles",
    "FitInput",
    "Layout",
    "Magnitudes",
    "Quantity",
    "Samples",
    "View",
    "Views",
    "accepts_sparse",
    "affordable_rows",
    "align_column",
    "align_labels",
    "as_samples",
    "blank_warnings",
    "case_variants",
    "check_trainable",
    "decimal_mark",
    "default_names",
    "empty_rows",
    "has_values",
    "infer_type",
    "is_anndata",
    "is_id_name",
    "is_local_date",
    "is_number",
    "is_photo_name",
    "is_picture",
    "is_placeholder",
    "match_columns",
    "match_views",
    "modality_columns",
    "named_batches",
    "number_columns",
    "open_photo",
    "parse_days",
    "photo_digest",
    "read_as_fitted",
    "read_for_fit",
    "read_numbers",
    "read_quantity",
    "sample_rows",
    "sections",
    "spell",
    "split_options",
    "split_words",
    "stack_blocks",
    "stack_rows",
    "take_samples",
    "unwrap",
    "with_blanks",
    "with_known_spellings",
    "wrap",
    "written_type",
]
