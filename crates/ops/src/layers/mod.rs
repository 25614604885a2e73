//! The layers of a network besides its products: pooling, norms, resizing, padding, ordering and running sums.

mod norm;
mod order;
mod pad;
mod pool;
mod resize;
mod scan;
mod tiling;

pub use norm::{batch_norm, group_norm, instance_norm, moments};
pub use order::{arg_max, arg_min, sort, top_k};
pub use pad::{PadMode, pad};
pub use pool::{
    PoolOptions, average_pool, average_pool_grad, max_pool, max_pool_grad, max_pool_with_indices, sum_pool,
    sum_pool_grad,
};
pub use resize::{NearestMode, ResizeCoordinates, ResizeMode, ResizeOptions, resize};
pub use scan::{ScanOptions, cumprod, cumsum};
