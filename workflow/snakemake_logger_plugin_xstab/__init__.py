"""`snakemake --logger xstab`: a progress bar in place of Snakemake's log.

Snakemake finds a plugin by its package's name, and imports it for every workflow. So xstab itself
is imported only when the plugin is used.
"""

from logging import LogRecord

from snakemake_interface_logger_plugins.base import LogHandlerBase


class LogHandler(LogHandlerBase):
    writes_to_file = False
    has_filter = True
    has_formatter = False
    needs_rulegraph = False

    def __post_init__(self) -> None:
        from xstab.running.terminal import Terminal

        self.terminal = Terminal(self.common_settings, self.format)

    @property
    def writes_to_stream(self) -> bool:
        return self.terminal.replaces_log

    def emit(self, record: LogRecord) -> None:
        self.terminal.handle(record)

    def close(self) -> None:
        self.terminal.close()
        super().close()
