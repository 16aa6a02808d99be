"""`symcep list`: the catalogue."""

from symcep import catalogue


def command() -> None:
    """List the built-in models by the question that they answer, each with its arguments."""
    for question, infos in catalogue.by_question().items():
        print(question)
        for info in infos:
            names = (p.name + (f"={p.default}" if p.default else "") for p in info.parameters)
            arguments = "; ".join(filter(None, [info.statistic, ", ".join(names)]))
            print(f"    {info.name}({arguments})\n        {info.title}")
        print()
