"""What the user passed, as checked samples: containers, ids, columns and missing views."""

from .assembly import modality_columns
from .cells import is_number, parse_days, spell, split_words
from .columns import is_id_name, is_local_date, is_numbers_in_disguise, is_placeholder
from .containers import is_anndata
from .labels import align_labels, named_batches, sections
from .notation import Quantity, read_quantity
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
from .storage import Magnitudes, View, affordable_rows, number_columns, read_numbers, stack_rows
from .tables import has_values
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
    "PHOTO",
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
    "align_labels",
    "as_samples",
    "blank_warnings",
    "check_trainable",
    "default_names",
    "has_values",
    "is_anndata",
    "is_id_name",
    "is_local_date",
    "is_number",
    "is_numbers_in_disguise",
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
    "split_words",
    "stack_rows",
    "take_samples",
    "unwrap",
    "with_blanks",
    "with_known_spellings",
    "wrap",
]
