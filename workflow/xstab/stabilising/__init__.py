"""An update with the challenger's accuracy and the old model's reasons."""
