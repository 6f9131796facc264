"""The HTML report: its content, verdict and wording, and its template, style and script."""
