// The figures at the top of the page.

import { token } from "./api.js";
import { byId, element } from "./dom.js";
import { counted, number, percent } from "./format.js";

export function showHeader({ user, reviewers, waiting, loading, audit, wordings }) {
  const total = waiting.held + waiting.copy + waiting.audit;
  document.title = `${total ? `(${number(total)}) ` : ""}Maskwire review`;
  byId("waiting-count").textContent = number(total);
  byId("approved-count").textContent = number(wordings);
  byId("waiting").replaceChildren(
    ...[element("b", "", number(waiting.held)), " held · "],
    ...[element("b", "", number(waiting.copy)), waiting.copy === 1 ? " copy · " : " copies · "],
    ...[element("b", "", number(waiting.audit)), waiting.audit === 1 ? " audit" : " audits"],
    reviewers > 1 ? ` · shared among ${reviewers} reviewers` : "",
    loading ? " · still reading…" : "",
  );
  byId("leak-rate").hidden = audit.rate === null;
  if (audit.rate !== null) {
    const interval = `95% interval ${percent(audit.low)} to ${percent(audit.high)}`;
    const basis = `, ${number(audit.leaks)} of ${counted(audit.reviewed, "audit")} in ${audit.days} days (${interval})`;
    byId("leak-rate").replaceChildren("Leak rate ", element("b", "", percent(audit.rate)), basis);
  }
  byId("user").textContent = user;
  byId("sign-out").hidden = !token.get();
}
