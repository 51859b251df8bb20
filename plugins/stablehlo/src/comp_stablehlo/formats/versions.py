"""Every VHLO op from version 0.9 to 1.27, with the names of its attributes."""

from __future__ import annotations

NEWEST = (1, 27)

_NO_ATTRIBUTES = """
    abs add after_all and async_done async_start atan2 bitcast_convert case ceil clamp complex convert
    count_leading_zeros create_token divide dynamic_pad dynamic_reshape dynamic_update_slice floor fma if imag
    is_finite maximum minimum multiply negate not optimization_barrier or partition_id popcnt power real
    real_dynamic_slice remainder replica_id reshape return round_nearest_afz round_nearest_even select shift_left
    shift_right_arithmetic shift_right_logical sign subtract tuple uniform_dequantize uniform_quantize while xor
"""
_TRANSCENDENTAL = "cbrt cosine exponential exponential_minus_one log log_plus_one logistic rsqrt sine sqrt tan tanh"
_GROUPS = "replica_groups channel_id"
_CONVOLUTION = """
    window_strides lhs_dilation rhs_dilation window_reversal feature_group_count batch_group_count precision_config
    input_batch_dimension input_feature_dimension input_spatial_dimensions
    kernel_input_feature_dimension kernel_output_feature_dimension kernel_spatial_dimensions
    output_batch_dimension output_feature_dimension output_spatial_dimensions
"""
_GATHER = "offset_dims collapsed_slice_dims start_index_map index_vector_dim indices_are_sorted"
_GATHER_BATCHING = "operand_batching_dims start_indices_batching_dims"

# The attributes of an op's first version, then those that each later version adds or, with a minus, drops.
_HISTORY: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(_NO_ATTRIBUTES.split(), ("",)),
    **dict.fromkeys(_TRANSCENDENTAL.split(), ("", "result_accuracy")),
    **dict.fromkeys(("exp2", "log2"), ("result_accuracy",)),
    "all_gather": (f"all_gather_dim {_GROUPS} use_global_device_ids", ""),
    "all_reduce": (f"{_GROUPS} use_global_device_ids", ""),
    "all_to_all": (f"split_dimension concat_dimension split_count {_GROUPS}", ""),
    "batch_norm_grad": ("epsilon feature_index",),
    "batch_norm_inference": ("epsilon feature_index",),
    "batch_norm_training": ("epsilon feature_index",),
    "broadcast": ("broadcast_sizes",),
    "broadcast_in_dim": ("broadcast_dimensions",),
    "call": ("callee",),
    "cholesky": ("lower",),
    "collective_broadcast": (_GROUPS, "has_dynamic_root"),
    "collective_permute": ("source_target_pairs channel_id",),
    "collective_reduce": (f"{_GROUPS} use_global_device_ids has_dynamic_root",),
    "compare": ("comparison_direction compare_type",),
    "composite": ("name composite_attributes decomposition version", ""),
    "concatenate": ("dimension",),
    "constant": ("value",),
    "convolution": (f"{_CONVOLUTION} padding",),
    "cross-replica-sum": ("replica_groups",),
    "custom_call": (
        "call_target_name has_side_effect backend_config api_version called_computations"
        " operand_layouts result_layouts output_operand_aliases",
        "result_tilings",
    ),
    "dot": ("precision_config",),
    "dot_general": (
        "lhs_batching_dimensions rhs_batching_dimensions lhs_contracting_dimensions rhs_contracting_dimensions"
        " precision_config",
        "lhs_precision_type rhs_precision_type accumulation_type lhs_component_count rhs_component_count"
        " num_primitive_operations allow_imprecise_accumulation",
        "block_scaling_config sparsity_config",
    ),
    "dynamic_broadcast_in_dim": ("broadcast_dimensions known_expanding_dimensions known_nonexpanding_dimensions",),
    "dynamic_conv": (f"{_CONVOLUTION} padding", "-padding"),
    "dynamic_gather": (_GATHER, _GATHER_BATCHING),
    "dynamic_iota": ("iota_dimension",),
    "dynamic_slice": ("slice_sizes",),
    "einsum": ("einsum_config",),
    "fft": ("fft_type fft_length",),
    "func": ("sym_name function_type sym_visibility arg_attrs res_attrs",),
    "gather": (f"{_GATHER} slice_sizes", _GATHER_BATCHING),
    "get_dimension_size": ("dimension",),
    "get_tuple_element": ("index",),
    "infeed": ("infeed_config layout",),
    "iota": ("iota_dimension",),
    "map": ("dimensions",),
    "outfeed": ("outfeed_config",),
    "pad": ("edge_padding_low edge_padding_high interior_padding",),
    "recv": ("channel_id channel_type is_host_transfer", "source_target_pairs"),
    "reduce": ("dimensions",),
    "reduce_precision": ("exponent_bits mantissa_bits",),
    "reduce_scatter": (f"scatter_dimension {_GROUPS} use_global_device_ids",),
    "reduce_window": ("window_dimensions window_strides base_dilations window_dilations padding",),
    "reverse": ("dimensions",),
    "rng": ("rng_distribution",),
    "rng_bit_generator": ("rng_algorithm",),
    "scatter": (
        "update_window_dims inserted_window_dims scatter_dims_to_operand_dims index_vector_dim"
        " indices_are_sorted unique_indices",
        "input_batching_dims scatter_indices_batching_dims",
    ),
    "select_and_scatter": ("window_dimensions window_strides padding",),
    "send": ("channel_id channel_type is_host_transfer", "source_target_pairs"),
    "set_dimension_size": ("dimension",),
    "slice": ("start_indices limit_indices strides",),
    "sort": ("dimension is_stable",),
    "torch_index_select": ("dim batch_dims",),
    "transpose": ("permutation",),
    "triangular_solve": ("left_side lower unit_diagonal transpose_a",),
    "unary_einsum": ("einsum_config",),
}


def _unfold() -> dict[str, tuple[str, ...]]:
    table = {}
    for op, changes in _HISTORY.items():
        names: list[str] = []
        for version, change in enumerate(changes, 1):
            names += change.split()
            table[f"{op}_v{version}"] = tuple(sorted(n for n in names if n[0] != "-" and f"-{n}" not in names))
    return table


ATTRIBUTES = _unfold()
"""By a name such as `gather_v2`. They are sorted, which is how bytecode stores them."""
