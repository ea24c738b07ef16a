"""From stored scores to tables, findings, advice, figures and the page."""
