// A photo, as the server draws it and finds its faces. A browser cannot show every format, and ignores some orientations.
import { call } from "./server.js";

const MAX_MIB = 64;

// Returns the answer of /detect, with a `file` in memory, which stays as it is when the original is moved.
export async function readPhoto(original) {
  if (original.size > MAX_MIB << 20) return { error: `${original.name}: larger than ${MAX_MIB} MiB; give a smaller copy` };
  let file;
  try {
    file = new File([await original.arrayBuffer()], original.name);
  } catch {
    return { error: `${original.name}: cannot be read, and may have been moved or changed; choose it again` };
  }
  const answer = await call("POST", "detect", [["photo", file], ["pictures", true]]);
  if (answer.faces?.length === 0) answer.error = "No face found. Give a photo that shows a face clearly";
  return { ...answer, file };
}
