"""The largest matrix that a formula may make."""

MAX_COLUMNS = 5_000
MAX_BYTES = 8 * 2**30


def check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or 8 * rows * columns > MAX_BYTES:
        raise ValueError(
            f"This makes {columns:,} columns of {rows:,} rows ({rows * columns / 2**27:,.1f} GiB); the "
            f"limits are {MAX_COLUMNS:,} columns and {MAX_BYTES // 2**30} GiB. Use fewer interactions, or "
            "give a factor with many levels a group term such as (1 | g)."
        )
