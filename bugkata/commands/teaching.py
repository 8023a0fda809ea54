import click


@click.command("class")
def grade_class():
    pass


@click.command()
def gradescope():
    pass
