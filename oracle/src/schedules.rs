//! `missed-unroll`: schedules of the same passes, compared.
