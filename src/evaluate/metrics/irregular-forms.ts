function baseForms(groups: string): Map<string, string> {
  return new Map(
    groups.split(',').flatMap((group) => {
      const [base, ...forms] = group.trim().split(' ');
      return forms.map((form) => [form, base!] as const);
    }),
  );
}

/** The commonest English inflections that no rule undoes. The WordNet package comes without its own lists of them. */
export const IRREGULAR_FORMS = {
  noun: baseForms(
    'child children, foot feet, tooth teeth, man men, datum data, medium media, criterion criteria, is is',
  ),
  verb: baseForms(`be am are is was were been, have has had, do did done, go went gone, say said, make made, take took taken,
    get got gotten, give gave given, come came, see saw seen, know knew known, think thought, find found, tell told,
    leave left, feel felt, bring brought, begin began begun, keep kept, hold held, write wrote written, stand stood,
    hear heard, mean meant, meet met, run ran, pay paid, sit sat, speak spoke spoken, lead led, grow grew grown,
    lose lost, fall fell fallen, send sent, build built, understand understood, draw drew drawn, break broke broken,
    spend spent, rise rose risen, drive drove driven, buy bought, wear wore worn, choose chose chosen, seek sought,
    throw threw thrown, catch caught, deal dealt, win won, forget forgot forgotten, lay laid, sell sold, fight fought,
    teach taught, eat ate eaten, sing sang sung, strike struck, fly flew flown, shoot shot, sleep slept, feed fed,
    ride rode ridden, show shown, bear bore born, hide hid hidden, steal stole stolen, drink drank drunk, swim swam,
    wake woke, freeze froze frozen, stick stuck, hang hung, lend lent, blow blew blown, prove proven, light lit`),
  adj: baseForms(
    'good better best, bad worse worst, big bigger biggest, hot hotter hottest, easy easier easiest, early earlier earliest',
  ),
  adv: baseForms('well better best, far farther further'),
};
