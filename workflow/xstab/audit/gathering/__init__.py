"""From models, tables of attributions or a study to the `Evidence` of an audit."""
