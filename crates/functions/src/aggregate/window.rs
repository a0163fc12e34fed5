//! The functions that exist only with OVER. The window operator computes them.

use thalweg_plan::{Argument, Result};

use crate::registry::{Typed, functions};

functions! { Window:
    /// The row's number in its partition, from 1.
    "row_number": "-> BIGINT", depends_on_order;
    /// The number of the row's first peer.
    "rank": "-> BIGINT", depends_on_order;
    /// The number of the row's group of peers.
    "dense_rank rank_dense": "-> BIGINT", depends_on_order;
    /// The rank, scaled to run from 0 to 1.
    "percent_rank": "-> DOUBLE", depends_on_order;
    /// The share of the partition up to the row's last peer.
    "cume_dist": "-> DOUBLE", depends_on_order;
    /// The row's bucket, when the partition is cut into so many.
    "ntile": "BIGINT -> BIGINT", depends_on_order;
    /// The value one row earlier, or so many. Where there is no such row, the third argument.
    "lag": "T, BIGINT?, ANY? -> T", depends_on_order, sees_nulls, typed_by(default_type);
    /// The value one row later, or so many. Where there is no such row, the third argument.
    "lead": "T, BIGINT?, ANY? -> T", depends_on_order, sees_nulls, typed_by(default_type);
    /// The value in the frame's first row.
    "first_value": "T -> T", depends_on_order, sees_nulls;
    /// The value in the frame's last row.
    "last_value": "T -> T", depends_on_order, sees_nulls;
    /// The value in the frame's row of that number, from 1.
    "nth_value": "T, BIGINT -> T", depends_on_order, sees_nulls;
}

fn default_type(_: &[Argument], typed: &mut Typed) -> Result<()> {
    if let Some(default) = typed.arguments.get_mut(2) {
        *default = typed.result.clone();
    }
    Ok(())
}
