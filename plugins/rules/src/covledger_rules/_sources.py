"""The files that rules are read from, and their languages' syntax."""

from covledger.api import Context
from covledger_evidence_api import CodeFile, path_policy
from covledger_rules_api import RuleLanguage


class Sources:
    def __init__(self, context: Context) -> None:
        self.roles, declared = context.languages.roles, context.registry.declared(RuleLanguage)
        self.syntaxes = {
            each.name: found.syntax()
            for each in context.languages
            if (found := declared.get(each.dialect_of or each.name))
        }

    def is_wanted(self, path: str) -> bool:
        return not self.roles.is_test(path) and path_policy(path) is None

    def is_eligible(self, file: CodeFile) -> bool:
        is_source = file.language or self.roles.is_code(file.path)
        return bool(is_source) and self.is_wanted(file.path) and file.status not in ("generated", "sensitive")
