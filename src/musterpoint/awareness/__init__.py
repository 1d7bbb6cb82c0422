"""What a person in an emergency understands."""

from typing import TYPE_CHECKING

from musterpoint.common.lazy import exports

if TYPE_CHECKING:
    from musterpoint.awareness.agents.agent import Agent as Agent
    from musterpoint.awareness.agents.crew import Crew as Crew
    from musterpoint.awareness.agents.stimuli import Stimulus as Stimulus
    from musterpoint.awareness.agents.thought import State as State
    from musterpoint.awareness.assessment import Assessment as Assessment
    from musterpoint.awareness.assessment import assess as assess
    from musterpoint.awareness.atoms import label as label
    from musterpoint.awareness.explanation.person import Explanation as Explanation
    from musterpoint.awareness.explanation.whatif import explain as explain
    from musterpoint.awareness.model import AwarenessModel as AwarenessModel
    from musterpoint.awareness.model import Weight as Weight
    from musterpoint.awareness.profile import Profile as Profile
    from musterpoint.awareness.profile import load_profile as load_profile
    from musterpoint.awareness.repertoire import Recollection as Recollection
    from musterpoint.awareness.repertoire import Repertoire as Repertoire
    from musterpoint.awareness.repertoire import Situation as Situation
    from musterpoint.awareness.rulebook import packaged_rules as packaged_rules
    from musterpoint.awareness.sheets import Sheet as Sheet
    from musterpoint.awareness.sheets import read_sheet as read_sheet
    from musterpoint.awareness.site import Site as Site
    from musterpoint.awareness.site import load_site as load_site
    from musterpoint.awareness.training.fitting import Training as Training
    from musterpoint.awareness.training.fitting import train as train
    from musterpoint.awareness.training.folds import Validation as Validation
    from musterpoint.awareness.training.groups import train_groups as train_groups
    from musterpoint.awareness.vocabulary import Vocabulary as Vocabulary

__getattr__ = exports(
    __name__,
    {
        "agents.agent": ["Agent"],
        "agents.crew": ["Crew"],
        "agents.thought": ["State"],
        "agents.stimuli": ["Stimulus"],
        "assessment": ["Assessment", "assess"],
        "atoms": ["label"],
        "explanation.person": ["Explanation"],
        "explanation.whatif": ["explain"],
        "model": ["AwarenessModel", "Weight"],
        "profile": ["Profile", "load_profile"],
        "repertoire": ["Recollection", "Repertoire", "Situation"],
        "rulebook": ["packaged_rules"],
        "sheets": ["Sheet", "read_sheet"],
        "site": ["Site", "load_site"],
        "training.fitting": ["Training", "train"],
        "training.folds": ["Validation"],
        "training.groups": ["train_groups"],
        "vocabulary": ["Vocabulary"],
    },
)
