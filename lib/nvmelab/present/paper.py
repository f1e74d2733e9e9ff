"""A figure for a paper: as wide as its column, with its fonts inside and no title."""

import io
import warnings
from collections.abc import Sequence
from typing import Any, Literal

from nvmelab.model.errors import InputError
from nvmelab.present import fitting, legends, style, theme
from nvmelab.present.facets import Facet, fill_panels

_HEIGHT_PER_WIDTH, _HEIGHTS_IN = 0.62, (1.6, 3.0)
_LEAST_PANEL_IN = 1.6
_SETTINGS: dict[Any, Any] = {
    **theme.SETTINGS,
    **dict.fromkeys(theme.TEXT_SIZES, 8),
    "lines.linewidth": 1.2,
    "pdf.fonttype": 42,  # TrueType. Publishers refuse the default, Type 3.
    "svg.fonttype": "path",
    "savefig.dpi": 300,
    "savefig.bbox": "standard",  # A matplotlibrc that crops would change the width.
}
# Without a date, the same figure gives the same bytes.
_METADATA: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}


def column_figure(
    facets: Sequence[Facet], *, width_in: float, form: Literal["pdf", "svg", "png"]
) -> bytes:
    columns = style.even_columns(len(facets), max(1, int(width_in / _LEAST_PANEL_IN)))
    least, most = _HEIGHTS_IN
    height_in = min(most, max(least, _HEIGHT_PER_WIDTH * width_in / columns))
    figure, panels = style.new_panels(
        len(facets), columns, height_in=height_in, width_in=width_in, settings=_SETTINGS
    )
    fill_panels(panels, facets)
    legends.one_legend(figure, above=True)
    content = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "constrained_layout not applied")
        try:
            fitting.fit(figure)
            figure.savefig(content, format=form, metadata=_METADATA[form])
        except UserWarning:
            raise InputError("The figure's labels do not fit its width.") from None
    return content.getvalue()
