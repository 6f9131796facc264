"""What the user passed, as checked samples: containers, ids, columns and missing views."""

from .batches import named_batches, sections
from .blanks import NO_LABEL, blank_warnings, with_blanks
from .cells import is_number, parse_days, spell
from .column_types import is_id_name, is_local_date, is_numbers_in_disguise, is_placeholder
from .columns import accepts_sparse
from .containers import is_anndata
from .known import Known
from .labels import align_labels
from .layouts import Layout, match_columns, match_views
from .magnitudes import Magnitudes, affordable_rows, number_columns, read_numbers
from .modalities import modality_columns
from .photos import PHOTO, is_photo_name, is_picture, open_photo, photo_digest
from .quantities import Quantity, read_quantity
from .reading import ColumnGroups, FitInput, as_samples, read_as_fitted, read_for_fit, take_samples
from .roles import ColumnRoles
from .samples import Samples, default_names
from .sampling import sample_rows
from .spellings import with_known_spellings
from .storage import View, stack_rows
from .values import check_trainable, has_values
from .views import Views, unwrap, wrap
from .words import split_words

__all__ = [
    "NO_LABEL",
    "PHOTO",
    "ColumnGroups",
    "ColumnRoles",
    "FitInput",
    "Known",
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
