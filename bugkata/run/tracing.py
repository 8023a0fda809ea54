"""Which lines and branches of the module each test runs, as coverage.py counts them."""

from bugkata.run.messages import Trace


class Tracer:
    def __init__(self, path: str) -> None:
        from coverage import Coverage

        self.path = path
        self.coverage = Coverage(data_file=None, branch=True, config_file=False, include=[path])
        self.coverage.set_option("run:core", "ctrace")
        self.coverage.set_option("run:disable_warnings", ["no-data-collected"])
        self.coverage.start()

    def switch(self, context: str) -> None:
        self.coverage.switch_context(context)

    def result(self, source: str) -> Trace:
        from coverage.parser import PythonParser

        self.coverage.stop()
        data = self.coverage.get_data()
        parser = PythonParser(text=source)
        parser.parse_source()
        exits = parser.exit_counts()
        branches = {arc for arc in parser.arcs() if exits[arc[0]] > 1}
        trace = Trace(
            statements=sorted(parser.statements),
            branches=sorted(map(list, branches)),
            lines={},
            arcs={},
        )
        for context in data.measured_contexts():
            data.set_query_context(context)
            arcs = data.arcs(self.path) or []
            lines = parser.translate_lines({line for arc in arcs for line in arc if line > 0})
            trace["lines"][context] = sorted(lines & parser.statements)
            trace["arcs"][context] = sorted(map(list, parser.translate_arcs(arcs) & branches))
        return trace
