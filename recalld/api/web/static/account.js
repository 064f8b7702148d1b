// Trading a link for a token, and ending one.

import { remember } from "./lib/address.js";
import { post, token } from "./lib/api.js";
import { toast } from "./lib/parts.js";

const REVOKING = { every: 10_000, patience: 5_000 };

/** A limited link takes nothing from the other tabs: its token is for this one alone. */
export async function redeem(code) {
  const held = token.get();
  try {
    const fresh = await post("/page/sign-in", { code });
    const apart = fresh.limited && token.isInUse();
    // A token that is replaced could never be signed out of, so it ends here.
    const replaced = token.set(fresh.token, { apart });
    await Promise.all(replaced.map(revoke));
    if (apart)
      toast("This tab has the link's limits. Your other tabs keep their own sign-in.", "warn");
  } catch (error) {
    if (error.status !== 401) throw error;
    if (!held) {
      remember("#/");
      throw error;
    }
    toast(`${error.message} You are still signed in as before.`, "warn");
  }
  remember("#/health");
}

/** End a token that the browser has already let go of. It is tried until the daemon answers. */
export async function endToken(value, name) {
  const failure = await revoke(value).catch((error) => error);
  if (!(failure instanceof Error) || !name?.startsWith("browser:")) return;
  toast(
    `Signed out here, but the token could not be revoked. ${failure.message} This tab keeps trying; or run \`recalld token revoke ${name}\`.`,
    "warn",
  );
  do await new Promise((resolve) => setTimeout(resolve, REVOKING.every));
  while (
    !(await revoke(value).then(
      () => true,
      () => false,
    ))
  );
  toast(`The token ${name} is now revoked.`);
}

async function revoke(bearer) {
  try {
    await post("/page/sign-out", {}, { bearer, patience: REVOKING.patience });
  } catch (error) {
    if (error.status !== 401) throw error;
  }
}
