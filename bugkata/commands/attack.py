"""`attack`."""

import click

from bugkata.commands import options


@click.command()
@click.option("--hint", is_flag=True, help="Take the next hint for this level.")
@options.output_format
@options.jobs
def attack(hint: bool, output_format: str, jobs: int | None) -> None:
    """Slip a bug of your own past a rival suite, in a kata that you have finished.

    You get a copy of your code, and a suite with full coverage. Break a rule so
    that the suite stays green, and then catch that bug with a test of your own.
    """
    from bugkata.isolate.pool import Pool

    here = options.workspace()
    with Pool(options.job_count(jobs)) as pool:
        import msgspec

        from bugkata.results.attack import attack_text
        from bugkata.support.terminal import Status
        from bugkata.tutor.attack import has_begun, open_attack, require_finished

        kata = here.load_kata(None, None)
        with Status() as status:
            if not has_begun(here.folder):
                status.stage("Choosing the rivals")
                require_finished(pool, here.folder, kata)
            game = open_attack(pool, here.folder, kata)
            if hint:
                game.take_hint()
            report = game.play(pool)
    if output_format == "json":
        options.print_json(msgspec.to_builtins(report))
    else:
        click.echo(attack_text(report))
