"""A Griffe extension that documents functions as `help` shows them.

A decorator gives each model function its public signature and docstring at run time, which the source doesn't show.
"""

import inspect

import griffe

import pymcmcpack


class RuntimeAPI(griffe.Extension):
    def on_package(self, *, pkg: griffe.Module, **kwargs) -> None:
        for name in pymcmcpack.__all__:
            function = getattr(pymcmcpack, name)
            if inspect.isfunction(function):
                documented = pkg[name].final_target
                documented.docstring.value = inspect.getdoc(function)
                documented.parameters = griffe.Parameters(
                    *map(_parameter, inspect.signature(function).parameters.values())
                )
                _correct_defaults(documented)


def _correct_defaults(function: griffe.Function) -> None:
    """Griffe gives all the parameters of one entry, such as `burnin, mcmc`, the default of the first."""
    for section in function.docstring.parsed:
        if isinstance(section, griffe.DocstringSectionParameters):
            for entry in section.value:
                if entry.name in function.parameters:
                    entry.value = function.parameters[entry.name].default


def _parameter(given: inspect.Parameter) -> griffe.Parameter:
    kind = griffe.ParameterKind[given.kind.name.lower()]
    return griffe.Parameter(
        given.name, kind=kind, default=None if given.default is given.empty else repr(given.default)
    )
